// The calls and replies of RPCs. One that has arrived becomes a persona's task, so none runs inside MPI.
#pragma once

#include <list>
#include <unordered_map>

#include "messaging/engine.hpp"
#include "pgas/flow_control.hpp"
#include "upcxx/detail/library.hpp"

namespace weft::pgas {

// The context of the world team, and of messages.
inline const messaging::Context pgas_context = messaging::Context::make(messaging::Context::pgas, 0);

// The bytes of a message that must wait to be sent.
class Bytes {
 public:
  explicit Bytes(upcxx::detail::outgoing message);
  Bytes(const Bytes&) = delete;
  ~Bytes() { std::free(message_.bytes); }

  datatype::Buffer buffer() const { return datatype::Buffer::contiguous(message_.bytes, message_.size); }
  upcxx::detail::outgoing release() { return std::exchange(message_, {}); }

 private:
  upcxx::detail::outgoing message_;
};

// Safe for threads. Its activity keeps the senders of calls going while the program is in MPI.
class Mailbox final : messaging::ActiveMessages, messaging::Activity {
 public:
  // The last two carry a count of FlowControl.
  enum Tag { call, reply, request, grant };

  explicit Mailbox(messaging::Engine& engine);

  // Never waits.
  [[gnu::flatten]] void post(int peer, Tag tag, upcxx::detail::outgoing message) {
    if (tag == call) flow_.count_sent(peer, message.size);
    expects_answer_.store(engine_.node().reaches(peer), std::memory_order_relaxed);
    if (!lane_.try_send(peer, envelope(tag), datatype::Buffer::contiguous(message.bytes, message.size)))
      return start_send(peer, tag, message);
    if (message.is_from_malloc) std::free(message.bytes);
  }
  // Before a call: waits while the peer has too many of this rank's calls still to run.
  void wait_for_room(int peer) {
    if (!flow_.has_room(peer) && peer != engine_.self()) [[unlikely]]
      stall(peer);
  }
  // After a call or a reply: waits while too many have not left this rank. Now and then it makes progress, so that
  // credit flows both ways. Doing that each time would send each message in a frame of its own.
  void limit_departures() {
    const std::uint8_t posts = posts_.load(std::memory_order_relaxed) + 1;
    posts_.store(posts, std::memory_order_relaxed);
    if (posts == 0 || departing_bytes_.load(std::memory_order_relaxed) > 0) push_departures(posts % 64 == 0);
  }
  // When a call begins to run.
  void count_run(int peer, std::int64_t size) {
    if (const auto limit = flow_.count_run(peer, size)) [[unlikely]]
      post_count(peer, grant, *limit);
  }

  // After a call to a neighbour its reply is likely to come next, and after a reply another call. This watches for that
  // alone, for a moment, and returns whether it came.
  bool catch_answer();

  // Frees what has left, and passes on what has come. Returns whether there was any.
  bool sweep() { return has_unfinished_.load(std::memory_order_relaxed) && sweep_queues(); }
  // Whether a message would be stuck if this rank stopped making progress.
  bool needs_sender();
  bool is_drained();

 private:
  struct Departure {
    Departure(int peer, messaging::Envelope envelope, upcxx::detail::outgoing message)
        : bytes(message), send(peer, envelope, bytes.buffer()) {}

    Bytes bytes;
    messaging::Send send;
    bool needs_sender = true;
  };
  struct Arrival {
    Arrival(messaging::Envelope envelope, std::int64_t size);

    upcxx::detail::message* message;
    messaging::Receive receive;
  };
  // What is under way with one peer. It ends more or less in order, so a sweep looks only at the oldest.
  struct Queues {
    std::list<Departure> departures;
    std::list<Arrival> arrivals;
  };

  messaging::Envelope envelope(Tag tag) const { return {pgas_context.value, engine_.self(), tag}; }
  void start_send(int peer, Tag tag, upcxx::detail::outgoing message);
  void post_count(int peer, Tag tag, std::int64_t count);
  void stall(int peer);
  void push_departures(bool makes_progress);
  bool sweep_queues();
  void pass_on(upcxx::detail::message* received, int tag);
  Outcome advance() override;
  void take(messaging::Envelope envelope, const std::byte* bytes, std::int64_t size) override;
  messaging::Receive& expect(messaging::Envelope envelope, std::int64_t size) override;

  messaging::Engine& engine_;
  messaging::Lane& lane_;
  FlowControl flow_;
  std::mutex mutex_;                         // guards the queues
  std::unordered_map<int, Queues> by_peer_;  // only those that have something
  std::atomic<std::int64_t> departure_count_ = 0, departing_bytes_ = 0, needing_sender_ = 0;
  std::atomic<bool> has_unfinished_ = false, expects_answer_ = false;
  std::atomic<std::uint8_t> answers_ = 0, posts_ = 0;  // they may wrap
};

}  // namespace weft::pgas
