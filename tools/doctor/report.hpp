#pragma once

#include "doctor/job.hpp"

namespace weft::doctor {

bool can_run(const Examination& job);
std::string as_lines(const Examination& job);
std::string as_json(const Examination& job);

}  // namespace weft::doctor
