// mpiexec as it runs on the other hosts of a job.
#pragma once

#include "common/failure.hpp"

namespace weft::tools {

// Under a remote shell there are no arguments. A batch system passes the launcher's address, and maybe a key file.
int act_as_agent(const Words& arguments);

}  // namespace weft::tools
