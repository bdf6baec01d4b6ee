#include "pgas/flow_control.hpp"

#include <algorithm>
#include <cassert>

#include "base/cgroup.hpp"
#include "base/units.hpp"

namespace weft::pgas {
namespace {

// The senders that wait share one overdraft in each pause.
constexpr std::int64_t overdraft = 8 * MiB, least_share_of_overdraft = 256 * KiB;
// The longer pause is for a large backlog. A still longer one would look like a deadlock to the launcher.
constexpr std::chrono::milliseconds short_pause{20}, long_pause{100};
constexpr std::int64_t large_backlog = 256 * MiB;

}  // namespace

FlowControl::FlowControl(int peer_count) : window_(std::max(32 * MiB / peer_count, MiB)), accounts_(peer_count) {
  for (Account& account : accounts_) account.limit = window_;
}

void FlowControl::raise_limit(int peer, std::int64_t limit) {
  const std::lock_guard lock(mutex_);
  accounts_[peer].limit = std::max(accounts_[peer].limit.load(), limit);
}

std::optional<std::int64_t> FlowControl::make_request(int peer) {
  const std::lock_guard lock(mutex_);
  Account& to = accounts_[peer];
  if (has_room(peer) || to.requested > to.limit) return std::nullopt;
  to.requested = to.sent;
  return to.requested;
}

void FlowControl::begin_stall() {
  const std::lock_guard lock(mutex_);
  ++stalls_;
  ++stalled_threads_;
}

// A peer's later request covers its earlier one.
void FlowControl::note_request(int peer, std::int64_t needed) {
  const std::lock_guard lock(mutex_);
  if (const auto earlier = std::ranges::find(requests_, peer, &Request::peer); earlier != requests_.end()) {
    needed = std::max(needed, earlier->needed);
    requests_.erase(earlier);
  }
  requests_.push_back({peer, needed, accounts_[peer].run, Clock::now()});
  has_requests_ = true;
}

std::vector<FlowControl::Grant> FlowControl::answer_requests() {
  const std::lock_guard lock(mutex_);
  if (requests_.empty()) return {};
  const Clock::time_point now = Clock::now();
  std::int64_t backlog = 0;
  for (Request& request : requests_) {
    const std::int64_t run = accounts_[request.peer].run;
    assert(run >= request.run);
    if (run != request.run) request = {request.peer, request.needed, run, now};
    backlog += request.needed - run;
  }
  const auto pause = backlog < large_backlog ? short_pause : long_pause;
  const std::int64_t share = std::max(overdraft / std::ssize(requests_), least_share_of_overdraft);

  std::vector<Grant> grants;
  std::erase_if(requests_, [&](Request& request) {
    Account& from = accounts_[request.peer];
    // Ranks that flood each other need no pause. But each stall excuses only one, as this rank may be stalled for long.
    const bool is_mutual = stalled_threads_ > 0 && from.granted_in_stall != stalls_;
    if (request.needed <= request.run + window_) {
      grants.push_back({request.peer, request.run + window_});
    } else if (is_mutual || now - request.since >= pause) {
      from.granted_in_stall = stalls_;
      request.since = now;
      // A rank that holds as much as is left takes no more.
      if (backlog >= large_backlog && static_cast<double>(backlog) > memory_headroom()) return false;
      grants.push_back({request.peer, request.needed + share});
    } else {
      return false;
    }
    return true;
  });
  has_requests_ = !requests_.empty();
  return grants;
}

}  // namespace weft::pgas
