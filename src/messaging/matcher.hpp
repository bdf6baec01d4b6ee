// Receives that wait for a message, and messages that wait for a receive. Finding a match takes constant time.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "messaging/keyed_queues.hpp"
#include "messaging/statistics.hpp"
#include "transport/packet.hpp"

namespace weft::messaging {

// A receive has one of four shapes: with or without a wildcard for the source, and for the tag.
inline constexpr int shape_count = 4;

// A message that came before its receive: a copy of its packet.
struct Arrival {
  struct Free {
    void operator()(Arrival* arrival) const { operator delete(arrival); }
  };
  using Owner = std::unique_ptr<Arrival, Free>;

  static Owner copy_of(transport::Packet packet);
  // It keeps its place in the order. The payload must be no longer.
  template <class Kind, class Payload>
  void replace(Kind kind, const Payload& payload) {
    assert(sizeof payload <= static_cast<std::size_t>(packet.length));
    packet.kind = static_cast<transport::Kind>(kind);
    std::memcpy(static_cast<void*>(this + 1), &payload, sizeof payload);
  }

  std::array<Link, shape_count> links;  // under the key by which each shape of receive looks for it
  transport::Packet packet;
};

class Matcher {
 public:
  // It counts the posted receives that have room for more than `large` bytes.
  explicit Matcher(std::int64_t large = INT64_MAX) : large_(large) {}
  Matcher(const Matcher&) = delete;
  ~Matcher();

  bool has_posted() const { return !posted_.empty(); }
  bool has_large_posted() const { return large_posted_ > 0; }
  bool has_arrivals() const { return !arrivals_[widest].empty(); }

  void post(Receive& receive) {
    receive.sequence = ++last_sequence_;
    posted_.push(receive);
    large_posted_ += receive.space.size > large_;
    if (has_wildcard(receive.key)) count_wildcard(receive.key, 1);
  }

  void remove(Receive& receive) {
    posted_.remove(receive);
    large_posted_ -= receive.space.size > large_;
    if (has_wildcard(receive.key)) count_wildcard(receive.key, -1);
    receive.sequence = 0;
  }

  // The receive that was posted first, of those that match.
  Receive* find_posted(Envelope envelope) {
    auto* first = static_cast<Receive*>(posted_.oldest(envelope));
    return posted_with_wildcards_ == 0 ? first : find_with_wildcards(envelope, first);
  }

  void keep(Arrival::Owner arrival);
  Arrival* find_arrival(Envelope pattern) { return has_arrivals() ? search(pattern) : nullptr; }
  Arrival::Owner take(Arrival& arrival);

  void for_each_arrival(const std::function<void(Arrival&)>& visit) const;
  void fill_in(Statistics& statistics) const;

 private:
  static constexpr int widest = shape_count - 1;

  static int shape_of(Envelope pattern) { return (pattern.source() == any) + 2 * (pattern.tag() == any); }
  static bool has_wildcard(Envelope pattern) { return (pattern.source() | pattern.tag()) < 0; }
  void count_wildcard(Envelope pattern, int change) {
    posted_with_wildcards_ += change;
    posted_by_shape_[shape_of(pattern)] += change;
  }
  static Envelope in_shape(Envelope envelope, int shape) {
    return {envelope.context, shape & 1 ? any : envelope.source(), shape & 2 ? any : envelope.tag()};
  }

  Receive* find_with_wildcards(Envelope envelope, Receive* first);
  Arrival* search(Envelope pattern);
  void index(Arrival& arrival, int shape);

  KeyedQueues posted_;
  const std::int64_t large_;
  std::int64_t large_posted_ = 0, posted_with_wildcards_ = 0;
  std::array<std::int64_t, shape_count> posted_by_shape_{};  // of those
  std::uint64_t last_sequence_ = 0;

  // Arrivals are indexed for a shape once a receive of that shape has looked for one.
  std::array<KeyedQueues, shape_count> arrivals_;
  std::array<bool, shape_count> is_indexed_{false, false, false, true};
  std::uint64_t arrivals_kept_ = 0, bytes_held_ = 0;
};

}  // namespace weft::messaging
