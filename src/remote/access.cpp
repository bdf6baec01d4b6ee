#include "remote/access.hpp"

#include <algorithm>

#include "remote/exposure.hpp"

namespace weft::remote {

Reminder::Reminder(transport::shm::Node& node, int peer)
    : bell_(node.reaches(peer) ? &node.resident(node.placement().resident_of(peer)).service_bell : nullptr) {}

void Reminder::ring_if_due() {
  constexpr std::chrono::microseconds patience(10);
  if (!bell_) return;
  const auto now = std::chrono::steady_clock::now(), due = due_.load(std::memory_order_relaxed);
  if (now < due) return;
  due_.store(now + patience, std::memory_order_relaxed);
  if (due.time_since_epoch().count() != 0) bell_->ring();
}

void Access::send(const Buffer& data) {
  lane_.start(sends_.emplace_front(peer_, to_target(engine_.self(), tag_), data));
}

void Access::receive(const Buffer& space) { lane_.start(receives_.emplace_front(to_origin(peer_, tag_), space)); }

// The lists begin with the messages that end last.
bool Access::is_done() {
  using messaging::Completion;
  if (std::ranges::all_of(receives_, &Completion::is_done) && std::ranges::all_of(sends_, &Completion::is_done) &&
      direct_.is_done())
    return true;
  reminder_.ring_if_due();
  return false;
}

void Access::check() {
  const auto is_short = [](const messaging::Receive& receive) { return receive.size < receive.space.size; };
  if (std::ranges::any_of(receives_, is_short) && !was_checked_.exchange(true)) fail_not_attached(rank_);
}

}  // namespace weft::remote
