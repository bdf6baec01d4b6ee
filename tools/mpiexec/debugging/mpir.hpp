// The MPIR Process Acquisition Interface, through which parallel debuggers find the ranks.
//
// A debugger watches the process that the user started, which is the guardian. So the supervisor leaves the table in a
// file that they share and sends it a signal. The guardian returns that signal once the debugger has seen the table.
#pragma once

#include <csignal>

#include "base/coder.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/tree/link.hpp"

namespace weft::tools {

// Debuggers let this one pass without stopping.
inline constexpr int process_table_signal = SIGURG;

// Of one program on one host.
struct StartedRanks {
  std::string host, executable;
  std::vector<std::pair<int, pid_t>> processes;  // By rank.
};

inline void code_fields(Coder& code, StartedRanks& it) { code(it.host, it.executable, it.processes); }

// For the launcher, before it forks. Returns whether a debugger has started it.
bool prepare_for_debuggers();
// For the guardian. Returns when the debugger, if there is one, lets the job go on.
void show_process_table();

class ProcessTable {
 public:
  // The launcher has no parent.
  ProcessTable(const Plan& plan, Link* parent) : plan_(plan), parent_(parent) {}

  void add(StartedRanks ranks);
  bool is_complete() const { return size_ == plan_.size; }

 private:
  const Plan& plan_;
  Link* parent_;
  std::vector<StartedRanks> parts_;
  std::int64_t size_ = 0;
};

}  // namespace weft::tools
