// The ranks of one host, as processes: starts them, serves their PMI sockets, and reports their ends to the job.
// Everything that must happen on the ranks' own host is here or below: finding programs, binding, signalling.
#pragma once

#include <csignal>
#include <set>
#include <vector>

#include "mpiexec/job.hpp"
#include "mpiexec/output.hpp"
#include "mpiexec/pmi_connection.hpp"
#include "mpiexec/pmi_listener.hpp"
#include "mpiexec/poller.hpp"
#include "mpiexec/spawner.hpp"
#include "mpiexec/topology.hpp"

namespace weft::tools {

// The line of --report-bindings.
std::string report_binding(int rank, const std::string& host, const Cpus& cpus, const MemoryBinding& memory);

class Node {
 public:
  Node(Job& job, Output& output) : job_(job), output_(output) {}

  void start_ranks(Topology& topology, const Inheritance& inheritance);
  void watch(Poller& poller);
  // Reads the stacks of the processes that have crashed, and lets them die.
  void advance();
  // Until then, ranks wait in MPI_Init.
  void let_ranks_pass_debugger() { waits_for_debugger_ = false; }
  void open_barrier();
  void process_ended(pid_t process, int wait_status);
  bool has_running_ranks() const;
  LiveRanks live_ranks() const;
  bool has_met_weft() const;
  bool are_all_in_mpi() const;
  // A rank that has aborted may still be there, waiting to be killed.
  bool all_ended_or_aborted() const;
  bool has_crashed_rank() const;
  // Reaches the programs inside wrapper scripts too.
  void signal_ranks(int signal) const;
  // Returns when the ranks, and all that they started, are gone. See kill_descendants for `spared`.
  void kill_everything(std::set<pid_t>* spared = nullptr);

 private:
  struct Rank {
    int number;
    pid_t process;  // 0 once it has ended.
    PmiConnection pmi;
    std::optional<Stack> crash;
  };

  void admit(int number, Descriptor caller);

  Job& job_;
  Output& output_;
  std::vector<Rank> ranks_;
  std::optional<PmiListener> listener_;
  bool waits_for_debugger_ = job_.plan().waits_for_debugger;
};

}  // namespace weft::tools
