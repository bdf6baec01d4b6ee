#include "transport/ofi/locked_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.hpp"
#include "transport/ofi/rxm_sizes.hpp"

namespace weft::transport::ofi {

// CAP_IPC_LOCK exempts a process, but not if it has that only in a user namespace. So the kernel is asked to lock more
// than the limit, of pages that cannot be touched and cost nothing.
std::int64_t locked_memory_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur > INT64_MAX / 2) return no_limit;
  const std::size_t too_much = limit.rlim_cur + getpagesize();
  void* const trial = mmap(nullptr, too_much, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  if (trial == MAP_FAILED) return static_cast<std::int64_t>(limit.rlim_cur);
  munmap(trial, too_much);
  return no_limit;
}

std::string describe_limit(std::int64_t limit) {
  return text("locked memory is limited to {} KiB (ulimit -l)", limit / KiB);
}

std::int64_t pinned_by_provider(const fi_info& card) {
  const std::string_view provider = card.fabric_attr->prov_name;
  if (provider == "verbs;ofi_rxm")
    return RxmSizes::in_effect(static_cast<std::int64_t>(card.tx_attr->inject_size)).pinned_bytes();
  // efa has a packet of 9 KiB for each place in its queues. It pins them at the first poll, and aborts if it cannot.
  if (provider == "efa") return static_cast<std::int64_t>(card.rx_attr->size + card.tx_attr->size) * 9 * KiB;
  return 0;
}

std::int64_t pinning_budget_for(const fi_info& card, std::int64_t limit) {
  if (limit == no_limit) return no_limit;
  const std::int64_t pinned = pinned_by_provider(card), needed = pinned + least_pinning_budget;
  if (limit < needed)
    fail(ErrorClass::other, "{}, and the card needs {} KiB", describe_limit(limit), (needed + KiB - 1) / KiB);
  return pinned > 0 && is_ample(limit, pinned) ? limit / 2 : limit - pinned;
}

}  // namespace weft::transport::ofi
