// The start and end of MPI in a process.
#pragma once

#include <string>

#include "mpi/process.hpp"

namespace weft::mpi {

// Prints one message, however many ranks fail at once, and ends every rank.
[[noreturn]] void end_job(Process& process, int exit_status, const std::string& message);

// The first session starts the Runtime, unless it runs. It then stays until the process exits, since another may
// follow.
void begin_session(Process& process);
void end_session(Process& process);

}  // namespace weft::mpi
