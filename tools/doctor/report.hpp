#pragma once

#include "doctor/job.hpp"

namespace weft::doctor {

bool can_run(const Examination& job);
std::string as_lines(const Examination& job);
std::string as_json(const Examination& job);
// For a person to send on: the lines, every link, and the variables that bear on them.
std::string as_report(const Examination& job);

}  // namespace weft::doctor
