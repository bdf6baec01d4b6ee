// The limit on locked memory, against which the kernel counts what most cards pin.
#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <string>

#include "base/units.hpp"

namespace weft::transport::ofi {

inline constexpr std::int64_t no_limit = INT64_MAX;
// A card is used only if it leaves Weft this much to pin.
inline constexpr std::int64_t least_pinning_budget = 2 * MiB;

// In bytes. There is none for a process that is exempt.
std::int64_t locked_memory_limit();
// As in "locked memory is limited to 64 KiB (ulimit -l)".
std::string describe_limit(std::int64_t limit);

// An estimate of what the provider pins for one endpoint. The providers' variables must be set.
std::int64_t pinned_by_provider(const fi_info& card);
// Whether there is room for many such endpoints, and their growth.
inline bool is_ample(std::int64_t limit, std::int64_t pinned_by_endpoint) { return limit / 16 >= pinned_by_endpoint; }
// What is left to Weft. Fails, naming the limit, if that is too little.
std::int64_t pinning_budget_for(const fi_info& card, std::int64_t limit);

}  // namespace weft::transport::ofi
