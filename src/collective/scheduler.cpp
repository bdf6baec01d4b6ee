#include "collective/scheduler.hpp"

#include <algorithm>
#include <cassert>

namespace weft::collective {

void Scheduler::start(Job& job, Queue& queue, messaging::Engine& engine, messaging::Context context) {
  {
    const std::lock_guard lock(lock_);
    job.next_ = nullptr;
    if (queue.first_) {
      queue.last_ = queue.last_->next_ = &job;
      return;
    }
    if (job.advance() == Outcome::finished) return job.retire();
    queue.first_ = queue.last_ = &job;
    link(queue);
    if (std::exchange(is_in_engine_, true)) return;
  }
  // The engine's lock comes before this one.
  engine.add(*this, context);
}

void Scheduler::add_urgent(Queue& queue) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock || !queue.first_ || queue.is_urgent_) return;
  urgent_.push_back(&queue);
  queue.is_urgent_ = true;
}

void Scheduler::link(Queue& queue) {
  assert(!queue.next_ && (size_ == 0) == !oldest_);
  if (!oldest_) oldest_ = next_in_turn_ = last_moved_ = queue.previous_ = &queue;
  queue.previous_ = oldest_->previous_;
  queue.next_ = oldest_;
  queue.previous_->next_ = &queue;
  oldest_->previous_ = &queue;
  size_.store(size_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

void Scheduler::unlink(Queue& queue) {
  assert(!queue.is_urgent_ && queue.next_->previous_ == &queue && queue.previous_->next_ == &queue);
  for (Queue** cursor : {&oldest_, &next_in_turn_, &last_moved_})
    if (*cursor == &queue) *cursor = queue.next_ == &queue ? nullptr : queue.next_;
  queue.previous_->next_ = queue.next_;
  queue.next_->previous_ = queue.previous_;
  queue.next_ = queue.previous_ = nullptr;
  size_.store(size_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
}

// Returns whether anything moved. The queue may be gone then.
bool Scheduler::visit(Queue& queue) {
  Outcome outcome = queue.first_->advance();
  if (outcome == Outcome::blocked) return false;
  last_moved_ = &queue;
  while (outcome == Outcome::finished) {
    Job& finished = *std::exchange(queue.first_, queue.first_->next_);
    const bool was_last = !queue.first_;
    if (was_last) unlink(queue);
    finished.retire();
    if (was_last) break;
    outcome = queue.first_->advance();
  }
  return true;
}

// Ranks mostly go through their operations in the same order, or in its reverse.
bool Scheduler::visit_neighbours() {
  constexpr int reach = 4;
  bool has_moved = false;
  Queue* next = last_moved_ ? last_moved_->previous_ : nullptr;
  for (std::int64_t left = size_, misses = 0; left > 0 && misses < reach; --left) {
    const bool is_hit = visit(*std::exchange(next, next->next_));
    misses = is_hit ? 0 : misses + 1;
    has_moved |= is_hit;
  }
  return has_moved;
}

// Until `count` have been blocked, and at most once round the ring.
bool Scheduler::visit_in_turn(std::int64_t count) {
  bool has_moved = false;
  for (std::int64_t left = size_; left > 0 && count > 0; --left) {
    const bool is_hit = visit(*std::exchange(next_in_turn_, next_in_turn_->next_));
    count -= !is_hit;
    has_moved |= is_hit;
  }
  return has_moved;
}

messaging::Activity::Outcome Scheduler::advance() {
  using namespace std::chrono_literals;
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock) return Outcome::blocked;
  bool has_moved = false;
  // These come first, so that no queue ends while it is listed.
  if (!urgent_.empty()) {
    for (Queue* queue : std::exchange(urgent_, {})) {
      queue->is_urgent_ = false;
      has_moved |= visit(*queue);
    }
  }
  if (const std::int64_t size = size_; size <= few) {
    has_moved |= visit_in_turn(size);
  } else {
    constexpr std::int64_t least_share = 8;
    const auto time_for_each = std::clamp<Clock::duration>(Clock::duration(100ms) / size, 1ns, 1us);
    has_moved |= visit_neighbours();
    has_moved |= visit_in_turn(least_share + (Clock::now() - last_round_) / time_for_each);
    last_round_ = Clock::now();
  }
  if (oldest_) return has_moved ? Outcome::advanced : Outcome::blocked;
  is_in_engine_ = false;
  return Outcome::finished;
}

}  // namespace weft::collective
