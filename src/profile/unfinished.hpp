// The profile of a job that `mpiexec` is about to end. The ranks do nothing for it, and may be stopped or deadlocked.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace weft::profile {

// That of a process of this host, which stays readable when the process has died. Closed unless it is a profiled rank.
Descriptor open_ledger_of(pid_t process);

// What the rank has measured until now, in bytes that may go to another host. Empty if it has come to the end of
// MPI_Finalize, where the job writes its own profile.
std::string measurements_so_far(const Descriptor& ledger, pid_t process);

// From those of one job, in any order. Ranks may be missing. If all are, this writes nothing and returns false.
// It fails with an Error if the file cannot be written.
bool write_unfinished_profile(const std::string& path, const std::vector<std::string>& measurements);

}  // namespace weft::profile
