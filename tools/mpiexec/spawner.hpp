// Turns a rank of the plan into a process on this host.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <map>

#include "base/descriptor.hpp"
#include "common/executable.hpp"
#include "mpiexec/output.hpp"
#include "mpiexec/plan.hpp"

namespace weft::tools {

class Spawner {
 public:
  // Checks all that can be checked before any of `ranks` starts.
  Spawner(const Plan& plan, const std::vector<int>& ranks, const sigset_t& signal_mask);

  struct Process {
    pid_t id;  // Also of its process group.
    Descriptor pmi_socket;
  };
  Process spawn(int rank, int local_rank, const Cpus& cpus, const Output::RankEnds& streams) const;

 private:
  struct Prepared {
    Executable executable;
    Environment environment;
  };
  Prepared prepare(const Program& program, size_t local_size) const;

  const Plan& plan_;
  sigset_t signal_mask_;
  rlimit initial_descriptor_limit_{};
  // In a rank, the PMI socket takes this descriptor's number, which is low and clashes with nothing inherited.
  Descriptor null_device_;
  std::map<int, Prepared> programs_;
};

}  // namespace weft::tools
