// What the doctor finds, and the checks of one host.
#pragma once

#include "base/coder.hpp"

namespace weft::doctor {

enum class Verdict {
  ok,
  note,     // something is absent that few jobs need
  problem,  // some jobs would fail or be slow
  fatal,    // this job could not run
};

struct Finding {
  std::string area;
  Verdict verdict{};
  std::string text, remedy;
  std::vector<std::string> hosts;  // those for which it holds, unless that is all of them
};

using Findings = std::vector<Finding>;

inline void code_fields(Coder& code, Finding& it) { code(it.area, it.verdict, it.text, it.remedy); }

void describe_system(Findings& findings);
void check_settings(Findings& findings);
void check_launch_tools(Findings& findings);
void check_cores_and_limits(Findings& findings);
void check_kernel_copies(Findings& findings);
void check_network(Findings& findings, int job_size, bool is_needed);
void check_gpus(Findings& findings);

}  // namespace weft::doctor
