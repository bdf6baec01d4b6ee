// Turns a rank of the plan into a process on this host.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <map>

#include "base/descriptor.hpp"
#include "common/executable.hpp"
#include "mpiexec/memory_binding.hpp"
#include "mpiexec/output.hpp"
#include "mpiexec/plan.hpp"

namespace weft::tools {

// What the ranks get from the launcher.
struct Inheritance {
  Environment environment;
  int input;  // For the rank that reads it.
  sigset_t signal_mask;
};

class Spawner {
 public:
  // Checks all that can be checked before any of this host's ranks starts.
  Spawner(const Plan& plan, const Inheritance& inheritance, const std::string& listener);

  struct Process {
    pid_t id;  // Also of its process group.
    Descriptor pmi_socket;
  };
  Process spawn(int rank, int local_rank, const Cpus& cpus, const MemoryBinding& memory,
                const Environment& own_variables, const Output::RankEnds& streams) const;
  std::string executable_of(int program) const;

 private:
  struct Prepared {
    Executable executable;
    Environment environment;
  };
  Prepared prepare(const Program& program) const;

  const Plan& plan_;
  const std::string& listener_;
  const Inheritance& inheritance_;
  rlimit initial_descriptor_limit_{};
  // In a rank, the PMI socket takes this descriptor's number, which is low and clashes with nothing inherited.
  Descriptor null_device_;
  std::map<int, Prepared> programs_;
};

// Lets this process hold three descriptors for each of `count` ranks or hosts. Returns the limit as it was.
rlimit raise_descriptor_limit(size_t count, std::string_view what);

}  // namespace weft::tools
