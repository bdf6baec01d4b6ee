// Whatever started this process: it says who we are, and carries the few strings that ranks need to find each other.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bootstrap/failure_log.hpp"

namespace weft::bootstrap {

struct Identity {
  int rank = 0;
  int size = 1;
  int application_number = 0;
  int universe_size = 1;
  std::string job_name;  // if the launcher is Weft's mpiexec
};

class Launcher {
 public:
  virtual ~Launcher() = default;

  const Identity& identity() const { return identity_; }
  // Null unless the job goes on when a rank fails.
  const FailureLog* failure_log() const { return failure_log_.get(); }

  // Keys are short words, each put once by a rank. Values have any length, and no spaces, semicolons or equals signs.
  virtual void put(const std::string& key, const std::string& value) = 0;
  // Returns when every rank has called it. What they put before is then there to get.
  virtual void fence() = 0;
  // The same for the ranks that have not failed.
  virtual void fence_survivors() { fence(); }
  virtual std::string get(int rank, const std::string& key) = 0;

  // The node of each rank. Ranks on a node can share memory; nodes are numbered in the order of their first ranks.
  // Every rank calls it once.
  virtual std::vector<int> find_nodes() = 0;

  // Names for the whole job, of any text. Only Weft's mpiexec keeps them. `publish` returns false if the name is taken.
  virtual bool publish(const std::string& /*name*/, const std::string& /*value*/) { return true; }
  virtual void unpublish(const std::string& /*name*/) {}
  virtual std::optional<std::string> look_up(const std::string& /*name*/) { return std::nullopt; }

  // Collective over a job of several ranks, like a fence. A node's first rank, its `leader`, gives a file that the
  // `others` there get too.
  virtual Descriptor share_file(Descriptor file, int leader, int others);

  // A new Unix datagram socket, or a closed one. It belongs to the launcher's network namespace, so ranks that each
  // have their own can meet by it.
  virtual Descriptor borrow_socket() { return Descriptor(); }

  virtual void finalize() = 0;
  // Undoes `finalize`, or returns false if the launcher does not allow that.
  virtual bool resume() { return false; }
  // Asks for the end of every rank. The caller exits afterwards.
  virtual void abort(int exit_status) = 0;
  virtual bool has_died() const = 0;

 protected:
  void set_place(int rank, int size);
  // After the place. Launchers that do not know give 0 or -1.
  void set_surroundings(int application_number, int universe_size);

  Identity identity_;
  std::unique_ptr<FailureLog> failure_log_;
};

// The name of what `connect_to_launcher` would use. Empty if there is nothing.
const char* offered_protocol();

// Without a launcher, the process is a job of its own. If a launcher started several tasks and offers no way to
// connect, the first task fails with the reason, and the others exit in silence.
std::unique_ptr<Launcher> connect_to_launcher();

}  // namespace weft::bootstrap
