// A local process, such as ssh or srun, that runs mpiexec's agent on other hosts.
#pragma once

#include <csignal>

#include "base/descriptor.hpp"
#include "common/environment.hpp"
#include "mpiexec/poller.hpp"

namespace weft::tools {

// This installation's mpiexec, as an agent.
Words agent_command();
inline constexpr std::string_view agent_flag = "--agent";

class Starter {
 public:
  // A stream of -1 is left unused. Stops if the command cannot run.
  Starter(const Words& command, const Environment& environment, const sigset_t& signal_mask, int input = -1,
          int output = -1);

  void watch(Poller& poller);
  void process_ended(pid_t process, int wait_status);
  bool is_running() const { return !wait_status_; }
  void signal(int signal) const;
  // How it ended, if it has, and the last that it wrote to standard error.
  std::string report() const;

 private:
  void read_errors();

  std::string name_;
  pid_t process_ = 0;
  std::optional<int> wait_status_;
  Descriptor errors_;
  std::string last_words_;
};

}  // namespace weft::tools
