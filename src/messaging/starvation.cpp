#include "messaging/starvation.hpp"

#include <algorithm>

#include "base/cgroup.hpp"
#include "base/units.hpp"

namespace weft::messaging {
namespace {

constexpr std::chrono::nanoseconds time_for_a_byte(128);  // about 8 MB a second
constexpr std::int64_t least_grant = 256 * KiB, largest_slow_grant = 2 * MiB;
// The tags of pushes count on this.
constexpr double largest_share = 0x1p34;

std::int64_t unexpected_bytes_of(std::span<Lane* const> lanes) {
  std::uint64_t bytes = 0;
  for (Lane* lane : lanes) {
    const Statistics now = lane->statistics();
    bytes += now.unexpected_bytes + now.unexpected_length * Outbox::cost_of(0);
  }
  return static_cast<std::int64_t>(bytes);
}

}  // namespace

bool StarvationRelief::relieve(std::span<Lane* const> lanes, const diagnosis::Needs& needs) {
  const std::lock_guard lock(mutex_);
  // Both what the rank holds and the credit that it has added stay within its share.
  std::optional<std::int64_t> share;
  std::int64_t held = 0;
  bool has_granted = false;
  for (Lane* lane : lanes) {
    for (const auto [peer, granted] : lane->starved_senders()) {
      const std::int64_t window = std::max(granted, least_grant);
      const bool is_awaited = std::ranges::count(needs.first(), peer, &diagnosis::Need::peer) > 0;
      const std::int64_t wanted = is_awaited ? window : take_allowance(std::min(window, largest_slow_grant));
      if (wanted == 0) continue;
      if (!share) {
        share = static_cast<std::int64_t>(std::min(memory_headroom() / (2 * local_ranks_), largest_share));
        held = unexpected_bytes_of(lanes);
      }
      const std::int64_t grant = std::min(wanted, *share - held);
      if (grant < least_grant) return has_granted;
      held += grant;
      credit_added_ += lane->relieve(peer, grant, *share - credit_added_);
      has_granted = true;
    }
  }
  return has_granted;
}

std::int64_t StarvationRelief::take_allowance(std::int64_t wanted) {
  const Clock::time_point now = Clock::now();
  spent_until_ = std::max(spent_until_, now - 2 * largest_slow_grant * time_for_a_byte);
  const std::int64_t allowed = std::min<std::int64_t>(wanted, (now - spent_until_) / time_for_a_byte);
  if (allowed < least_grant) return 0;
  spent_until_ += allowed * time_for_a_byte;
  return allowed;
}

}  // namespace weft::messaging
