#include "base/lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <vector>

namespace weft {
namespace {

void fence_all_threads() {
  if (Lock::is_quick_to_enable() && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) return;
  // A sandbox may deny the call. A store leaves its core's buffer within microseconds.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace

bool Lock::is_quick_to_enable() {
  static const bool is_registered = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
  return is_registered;
}

void Lock::enable(std::span<Lock* const> locks) {
  std::vector<const Lock*> switched;
  for (Lock* lock : locks)
    if (!lock->is_enabled_.exchange(true)) switched.push_back(lock);
  if (switched.empty()) return;
  fence_all_threads();
  for (const Lock* lock : switched) spin_until([lock] { return !lock->is_inside_.load(std::memory_order_acquire); });
}

}  // namespace weft
