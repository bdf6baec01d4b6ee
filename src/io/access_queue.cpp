#include "io/access_queue.hpp"

namespace weft::io {

void AccessQueue::add(Entry& entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(&entry);
  is_empty_ = false;
}

bool AccessQueue::step() {
  const std::lock_guard turn(turn_);
  return step_in_turn();
}

bool AccessQueue::try_to_finish(const Entry& entry) {
  if (entry.is_done) return true;
  if (const std::unique_lock turn(turn_, std::try_to_lock); turn) step_in_turn();
  return entry.is_done;
}

bool AccessQueue::step_in_turn() {
  std::unique_lock lock(mutex_);
  if (entries_.empty()) return false;
  Entry& entry = *entries_.front();
  lock.unlock();
  try {
    entry.access.step_alone(storage_, entry.plan, FileAccess::background_step);
  } catch (...) {
    entry.failure = std::current_exception();
  }
  if (entry.access.remaining > 0 && !entry.failure) return true;
  lock.lock();
  entries_.pop_front();
  is_empty_ = entries_.empty();
  entry.is_done = true;
  return !is_empty_;
}

}  // namespace weft::io
