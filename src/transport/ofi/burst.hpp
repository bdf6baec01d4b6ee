// Notices a burst: many small packets to one peer, with next to nothing done in between.
#pragma once

#include <chrono>
#include <cstdint>

namespace weft::transport::ofi {

// Over sockets each packet costs a system call, so a burst is far faster in one frame. The first few packets go singly:
// only a sender that has already spent that long has its packets held back.
class Burst {
 public:
  bool is_continued_by(int peer, std::int64_t length) {
    const bool follows = peer == peer_ && length <= largest_packet && Clock::now() - last_sent_ < longest_gap;
    count_ = follows ? count_ + 1 : 0;
    return count_ >= sent_singly;
  }
  void note_sent(int peer, std::int64_t length) {
    peer_ = length <= largest_packet ? peer : -1;
    if (peer_ >= 0) last_sent_ = Clock::now();
  }
  void end() { peer_ = -1; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::int64_t sent_singly = 8, largest_packet = 1024;
  static constexpr std::chrono::microseconds longest_gap{2};

  int peer_ = -1;
  std::int64_t count_ = 0;
  Clock::time_point last_sent_;
};

}  // namespace weft::transport::ofi
