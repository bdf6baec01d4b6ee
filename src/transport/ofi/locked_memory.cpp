#include "transport/ofi/locked_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace weft::transport::ofi {

// CAP_IPC_LOCK exempts a process, but not if it has that only in a user namespace. So the kernel is asked to lock more
// than the limit, of pages that cannot be touched and cost nothing.
std::int64_t locked_memory_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur > INT64_MAX / 2) return INT64_MAX;
  const std::size_t too_much = limit.rlim_cur + getpagesize();
  void* const trial = mmap(nullptr, too_much, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  if (trial == MAP_FAILED) return static_cast<std::int64_t>(limit.rlim_cur);
  munmap(trial, too_much);
  return INT64_MAX;
}

}  // namespace weft::transport::ofi
