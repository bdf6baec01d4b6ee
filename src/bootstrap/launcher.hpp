// Whatever started this process: it says who we are, and carries the few strings that ranks need to find each other.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace weft::bootstrap {

struct Identity {
  int rank = 0;
  int size = 1;
  int application_number = 0;
  int universe_size = 1;
};

class Launcher {
 public:
  virtual ~Launcher() = default;

  const Identity& identity() const { return identity_; }

  // Keys are short words, each put once by a rank. Values have any length, and no spaces, semicolons or equals signs.
  virtual void put(const std::string& key, const std::string& value) = 0;
  // Returns when every rank has called it. What they put before is then there to get.
  virtual void fence() = 0;
  virtual std::string get(int rank, const std::string& key) = 0;

  // The node of each rank. Ranks on a node can share memory; nodes are numbered in the order of their first ranks.
  // Every rank calls it once.
  virtual std::vector<int> find_nodes() { return std::vector<int>(identity_.size); }

  virtual void finalize() = 0;
  // Asks for the end of every rank. The caller exits afterwards.
  virtual void abort(int exit_status) = 0;
  virtual bool has_died() const = 0;

 protected:
  Identity identity_;
};

// Without a launcher, the process is a job of its own.
std::unique_ptr<Launcher> connect_to_launcher();

}  // namespace weft::bootstrap
