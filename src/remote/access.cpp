#include "remote/access.hpp"

#include <algorithm>

#include "remote/exposure.hpp"

namespace weft::remote {

void Reminder::ring_if_due() {
  const std::chrono::microseconds patience(node_.is_oversubscribed() ? 100 : 10);
  if (!node_.reaches(peer_)) return;
  const auto now = std::chrono::steady_clock::now(), due = due_.load(std::memory_order_relaxed);
  if (now < due) return;
  if (due.time_since_epoch().count() == 0)
    first_ = now;
  else
    messaging::Summons(node_).insist(node_.placement().local_rank_of(peer_));
  due_.store(now + patience + (now - first_.load()), std::memory_order_relaxed);
}

void Access::send(const Buffer& data) {
  lane_.start(sends_.emplace_front(peer_, to_target(engine_.self(), tag_), data));
}

void Access::receive(const Buffer& space) { lane_.start(receives_.emplace_front(to_origin(peer_, tag_), space)); }

// The lists begin with the messages that end last.
bool Access::is_over() const {
  using messaging::Completion;
  return std::ranges::all_of(receives_, &Completion::is_done) && std::ranges::all_of(sends_, &Completion::is_done) &&
         std::ranges::all_of(by_card_, &Completion::is_done);
}

bool Access::is_done() {
  if (is_over()) return true;
  if (engine_.failures().has(peer_)) {
    for (messaging::Receive& receive : receives_) lane_.cancel(receive, messaging::Ending::peer_failed);
    return is_over();
  }
  reminder_.ring_if_due();
  return false;
}

void wait_for_all(messaging::Engine& engine, std::span<AccessPtr> accesses) {
  engine.wait(
      service_context,
      [&] {
        accesses = {std::partition(accesses.begin(), accesses.end(), std::mem_fn(&Access::is_done)), accesses.end()};
        return accesses.empty();
      },
      [&](diagnosis::Needs& needs) { accesses.front()->explain(needs); });
}

bool Access::was_refused() const {
  return std::ranges::any_of(receives_,
                             [](const messaging::Receive& receive) { return receive.size < receive.space.size; });
}

void Access::check() {
  using messaging::Completion;
  const bool has_failed = std::ranges::any_of(receives_, &Completion::has_failed) ||
                          std::ranges::any_of(sends_, &Completion::has_failed) ||
                          std::ranges::any_of(by_card_, &Completion::has_failed);
  if ((!has_failed && !was_refused()) || was_checked_.exchange(true)) return;
  if (has_failed) fail(ErrorClass::proc_failed, "rank {} has failed", rank_);
  fail_not_attached(rank_);
}

}  // namespace weft::remote
