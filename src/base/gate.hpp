// Lets in the callers of listening sockets whose first bytes are a key.
//
// A caller that has not shown the key yet has one of a few seats, so strangers cannot use up the descriptors. While all
// are taken, newcomers wait in the kernel's queue. So that strangers cannot keep them there, whoever has been silent
// for too long is then hung up on. That may be a slow friend, and so every caller keeps what it has to say until it has
// been answered, and calls again if the line is closed before.
#pragma once

#include <chrono>
#include <list>
#include <string>
#include <vector>

#include "base/event_set.hpp"

namespace weft {

class Gate {
 public:
  static constexpr std::size_t seats = 64;
  static constexpr std::chrono::milliseconds patience{100};
  // A caller that was hung up on this often has the wrong key.
  static constexpr int most_calls = 100;

  explicit Gate(std::string key) : key_(std::move(key)) {}

  // The socket listens, and does not block.
  void guard(Descriptor listener);
  // Readable when `admit` has work.
  int descriptor() const { return events_.descriptor(); }
  // The next caller that has shown the key, or a closed descriptor if there is none now. It does not block.
  Descriptor admit();

 private:
  using Clock = std::chrono::steady_clock;
  enum class Verdict { undecided, admitted, refused };
  struct Caller {
    Descriptor socket;
    Clock::time_point arrival;
    std::string heard;
  };

  Verdict hear(Caller& caller) const;
  Descriptor admit_seated();
  Descriptor admit_from(const Descriptor& listener);
  Descriptor unseat(std::list<Caller>::iterator caller);

  const std::string key_;
  EventSet events_;
  std::vector<Descriptor> listeners_;
  std::list<Caller> seated_;  // oldest first
};

}  // namespace weft
