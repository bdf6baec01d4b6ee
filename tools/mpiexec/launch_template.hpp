// Leaves the job to another launcher, such as `flux run -n %N %C`.
#pragma once

#include "mpiexec/plan.hpp"

namespace weft::tools {

// Turns this process into that launcher.
[[noreturn]] void launch_by_template(const std::string& command_template, const Plan& plan);

}  // namespace weft::tools
