// The start and end of MPI in a process.
#pragma once

#include <string>

#include "mpi/process.hpp"

namespace weft::mpi {

// Prints one message, however many ranks fail at once, and ends every rank.
[[noreturn]] void end_job(Process& process, int exit_status, const std::string& message);

}  // namespace weft::mpi
