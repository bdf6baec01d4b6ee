// Has a batch system start an agent on every host, and learns where each of them waits for its parent.
#pragma once

#include <list>

#include "mpiexec/plan.hpp"
#include "mpiexec/tree/door.hpp"
#include "mpiexec/tree/link.hpp"
#include "mpiexec/tree/starter.hpp"

namespace weft::tools {

class RollCall {
 public:
  // Adds the batch system's processes to `starters`. They must outlive the roll call.
  RollCall(const Plan& plan, std::list<Starter>& starters, const sigset_t& signal_mask);

  void watch(Poller& poller);
  // Stops if a host will not answer.
  void advance();
  bool is_complete() const { return absent_.empty(); }
  // The plan's shares, with their addresses.
  const std::vector<Share>& shares() const { return shares_; }

 private:
  // For a batch system that passes on neither variables nor input. Only its owner can read it.
  struct KeyFile {
    std::string path;

    void write(const std::string& key);
    void remove();
    ~KeyFile() { remove(); }
  };

  struct Agent {
    Link link;
    std::string address;
  };

  void mark_present(const std::string& name, const std::string& address);
  [[noreturn]] void give_up(std::string_view cause) const;

  const Plan& plan_;
  const std::list<Starter>& starters_;
  std::vector<Share> shares_;
  std::list<Share*> absent_;
  std::optional<Door> door_;
  KeyFile key_file_;
  // Each hangs up when its parent has called, and gives up if the launcher does so first.
  std::list<Agent> agents_;
  Time deadline_;
};

}  // namespace weft::tools
