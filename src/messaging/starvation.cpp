#include "messaging/starvation.hpp"

#include <algorithm>

#include "base/cgroup.hpp"
#include "base/units.hpp"

namespace weft::messaging {
namespace {

constexpr std::chrono::nanoseconds time_for_a_byte(128);  // about 8 MB a second
constexpr std::int64_t least_grant = 256 * KiB, largest_slow_grant = 2 * MiB;
// The tags of pushes count on this.
constexpr std::int64_t largest_window = std::int64_t{16} << 30;

}  // namespace

bool StarvationRelief::relieve(std::span<Lane* const> lanes, const diagnosis::Needs& needs) {
  const std::lock_guard lock(mutex_);
  std::optional<double> room;
  const auto find_room = [&] {
    double held = 0;
    for (Lane* lane : lanes) {
      const Statistics now = lane->statistics();
      held += static_cast<double>(now.unexpected_bytes + now.unexpected_length * Outbox::cost_of(0));
    }
    return memory_headroom() / (2 * local_ranks_) - held;
  };
  bool has_granted = false;
  for (Lane* lane : lanes) {
    for (const auto [peer, window] : lane->starved_senders()) {
      const bool is_awaited = std::ranges::count(needs.first(), peer, &diagnosis::Need::peer) > 0;
      const std::int64_t grant = is_awaited ? window : take_allowance(std::min(window, largest_slow_grant));
      if (grant == 0 || window >= largest_window / 2) continue;
      if (!room) room = find_room();
      const auto affordable = static_cast<std::int64_t>(std::min(static_cast<double>(grant), *room));
      if (affordable < least_grant) return has_granted;
      *room -= static_cast<double>(affordable);
      lane->relieve(peer, affordable);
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
