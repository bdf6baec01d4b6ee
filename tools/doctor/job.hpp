// The doctor as a job: every host checks itself, the ranks start as MPI's do, and the hosts try their links.
#pragma once

#include "bootstrap/launcher.hpp"
#include "doctor/findings.hpp"

namespace weft::doctor {

struct Link {
  std::string from, to;
  std::string failure;  // empty if it works
  std::int64_t nanoseconds = 0, bytes_per_second = 0;
};

inline void code_fields(Coder& code, Link& it) {
  code(it.from, it.to, it.failure, it.nanoseconds, it.bytes_per_second);
}

struct Examination {
  int ranks = 1;
  std::vector<std::string> hosts, odd_hosts;
  Findings findings;
  std::vector<Link> links;
};

// Collective. Only rank 0 gets the result. `findings` are added to those of this rank's host.
Examination examine(bootstrap::Launcher& launcher, Findings findings);

}  // namespace weft::doctor
