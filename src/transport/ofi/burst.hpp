// Notices a burst: several packets to one peer, with next to nothing done in between.
#pragma once

#include <chrono>
#include <cstdint>

namespace weft::transport::ofi {

// Over sockets each frame costs system calls on both sides, so a burst is far faster in one frame. A packet is held
// back if the last burst to its peer went on from here, or if its sender has already spent a long time on this one.
class Burst {
 public:
  // `last_count` belongs to the peer, and stays in place.
  bool will_go_on(int& last_count) {
    if (&last_count != record_ || Clock::now() - last_sent_ > longest_gap) end();
    record_ = &last_count;
    return count_ + 1 < last_count || (count_ >= sent_singly && count_ >= last_count);
  }
  void note_sent() {
    ++count_;
    last_sent_ = Clock::now();
  }
  void end() {
    if (record_) *record_ = count_;
    record_ = nullptr;
    count_ = 0;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int sent_singly = 8;
  static constexpr std::chrono::microseconds longest_gap{2};

  int* record_ = nullptr;
  int count_ = 0;
  Clock::time_point last_sent_;
};

}  // namespace weft::transport::ofi
