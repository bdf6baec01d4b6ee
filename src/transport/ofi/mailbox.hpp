// What has come for one lane. Whichever thread reads a completion queue sorts its entries into these.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "base/lock.hpp"
#include "memory/arena.hpp"
#include "transport/endpoint.hpp"

namespace weft::transport::ofi {

class ReceiveFrame;

// A frame, or else a completion.
struct Event {
  Completion completion;
  std::span<const std::byte> bytes;
  ReceiveFrame* frame = nullptr;  // that holds the bytes, and that the lane gives back
  std::vector<std::byte> copy;    // holds them otherwise
};

// Safe for threads.
class alignas(memory::line_pair) Mailbox {
 public:
  bool has_events() const { return has_events_.load(std::memory_order_relaxed); }

  void put(Event&& event) {
    const std::lock_guard lock(lock_);
    events_.push_back(std::move(event));
    has_events_.store(true, std::memory_order_relaxed);
  }
  // Into an empty list.
  void take_all(std::vector<Event>& events) {
    const std::lock_guard lock(lock_);
    events.swap(events_);
    has_events_.store(false, std::memory_order_relaxed);
  }
  // Empties a list, and gives it the usual room, so that an idle lane's memory does not depend on its last burst.
  static void recycle(std::vector<Event>& events) {
    constexpr std::size_t usual_room = 256;
    events.clear();
    if (events.capacity() > usual_room) events.shrink_to_fit();
    events.reserve(usual_room);
  }

 private:
  Lock lock_{true};
  std::vector<Event> events_;
  std::atomic<bool> has_events_ = false;
};

}  // namespace weft::transport::ofi
