// Sends and receives. Whoever starts one owns it, and must keep it in place until it is done.
#pragma once

#include <atomic>
#include <cassert>
#include <climits>
#include <cstdint>

#include "datatype/buffer.hpp"
#include "diagnosis/need.hpp"
#include "memory/arena.hpp"

namespace weft::messaging {

using datatype::Buffer;

// For a source or a tag.
using diagnosis::any;

// A receive takes the oldest message whose envelope agrees with its own.
struct Envelope {
  Envelope() = default;
  constexpr Envelope(std::uint64_t context, int source, int tag)
      : context(context),
        label(std::uint64_t{static_cast<std::uint32_t>(source)} << 32 | static_cast<std::uint32_t>(tag)) {}

  int source() const { return static_cast<int>(label >> 32); }
  int tag() const { return static_cast<int>(label); }
  bool operator==(const Envelope&) const = default;
  // For a pattern, which may have wildcards.
  bool matches(Envelope message) const {
    return context == message.context && (source() == message.source() || source() == any) &&
           (tag() == message.tag() || tag() == any);
  }

  // Two whole words, since a processor stalls when it reads as one word what it has just written as two.
  std::uint64_t context, label;
};

// An entry in the matcher's queues.
struct Link {
  Envelope key;
  Link *next, *previous;
};

enum class Ending : std::uint8_t { completed, cancelled, peer_failed, peer_finalized, revoked };

class Completion {
 public:
  bool is_done() const { return done_.load(std::memory_order_acquire); }
  Ending ending() const { return ending_; }
  bool was_cancelled() const { return ending_ == Ending::cancelled; }
  bool has_failed() const { return ending_ > Ending::cancelled; }

  void expect(std::int64_t units) {
    outstanding_ = units;
    ending_ = Ending::completed;
    done_.store(false, std::memory_order_relaxed);
  }
  // The owner may destroy the operation as soon as the last unit is counted.
  void count(std::int64_t units) {
    assert(units <= outstanding_ && !is_done());
    if ((outstanding_ -= units) == 0) done_.store(true, std::memory_order_release);
  }
  void add(std::int64_t units) { outstanding_ += units; }
  // The first leaves its units to be counted. The second also serves for an operation that is not started.
  void spoil(Ending ending) { ending_ = ending; }
  void end_as(Ending ending) {
    ending_ = ending;
    outstanding_ = 0;
    done_.store(true, std::memory_order_release);
  }

 private:
  std::int64_t outstanding_ = 0;
  Ending ending_ = Ending::completed;
  std::atomic<bool> done_ = true;
};

struct Send : Completion {
  Send(int peer, Envelope envelope, const Buffer& data) : peer(peer), envelope(envelope), data(data) {}

  int peer;
  bool is_synchronous = false;  // done only once it is matched
  bool is_awaited = false;      // the sender stays in the library until it is done
  Ending withdrawal{};          // how it ends if the sender succeeds in taking it back
  Envelope envelope;
  Buffer data;

  std::uint64_t rendezvous = 0;        // its id, from its request to send until that is answered
  std::uint64_t place_in_backlog = 0;  // if it is eager and has had to wait
};

struct Receive : Link, Completion {
  Receive(Envelope pattern, const Buffer& space)
      : Link{{pattern.context, pattern.source(), pattern.tag()}}, space(space) {}

  const Envelope& pattern() const { return key; }

  Buffer space;

  Envelope envelope() const {
    Envelope matched = key;
    matched.label = label;
    return matched;
  }

  // Of the message that matched. What `space` cannot hold is dropped.
  std::uint64_t label;
  std::int64_t size = 0;

  std::uint64_t sequence = 0;  // the order of posting; zero unless it is waiting for a match
};

}  // namespace weft::messaging
