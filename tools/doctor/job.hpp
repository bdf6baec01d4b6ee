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

struct Timing {
  std::string path;
  std::int64_t bytes = 0, nanoseconds = 0;  // the median, for one way
  std::string failure;                      // empty if it worked
};

inline void code_fields(Coder& code, Timing& it) { code(it.path, it.bytes, it.nanoseconds, it.failure); }

struct Examination {
  int ranks = 1;
  std::vector<std::string> hosts, odd_hosts;
  Findings findings;
  std::vector<Link> links;
  std::vector<Timing> timings;
};

// Collective. Only rank 0 gets the result. `findings` are added to those of this rank's host. For a report it
// also describes the hosts, and times messages.
Examination examine(bootstrap::Launcher& launcher, Findings findings, bool is_for_report);

}  // namespace weft::doctor
