// One independent stream of messages to and from every peer. Threads on different lanes share none of its state.
#pragma once

#include <mutex>
#include <optional>

#include "base/lock.hpp"
#include "datatype/device.hpp"
#include "messaging/failures.hpp"
#include "messaging/rendezvous_receiver.hpp"
#include "messaging/statistics.hpp"
#include "messaging/summons.hpp"
#include "messaging/unexpected_requests.hpp"
#include "profile/recorder.hpp"

namespace weft::messaging {

struct Probed {
  Envelope envelope;
  std::int64_t size;
};

// Takes the messages of one context as they arrive, with no receive posted for them. Its functions run on whichever
// thread makes progress, with the lane locked, so they neither wait nor send.
class ActiveMessages {
 public:
  virtual void take(Envelope envelope, const std::byte* bytes, std::int64_t size) = 0;
  // For a message whose bytes are still to come. The receive expects one unit, and is done when they have. There is no
  // such message if the senders use only `try_send`.
  virtual Receive& expect(Envelope /*envelope*/, std::int64_t /*size*/) { std::abort(); }

  // Otherwise the lane does, as soon as `take` has returned.
  bool returns_credit = false;

 protected:
  ~ActiveMessages() = default;
};

class alignas(memory::line_pair) Lane final : transport::Endpoint::Handler {
 public:
  Lane(transport::Transports& transports, Failures& failures, int number, bool is_lock_enabled, bool is_profiled);

  int number() const { return number_; }
  Lock& lock() { return lock_; }
  transport::shm::LaneSign& sign() { return sign_; }
  // Before any peer sends in that context.
  void hand_over(std::uint64_t context, ActiveMessages& taker);
  // For a taker that `returns_credit`, once it has dealt with a message.
  void return_credit(int peer, std::int64_t size);

  // Sends a small message at once, if it can. Otherwise the caller starts a Send.
  bool try_send(int peer, Envelope envelope, const Buffer& data) {
    const std::lock_guard lock(lock_);
    const bool fits_slot = data.is_contiguous() && transport::shm::Channel::fits_slot(data.size);
    if (!fits_slot || !outbox_.try_eager_in_slot(peer, envelope, data.base, data.size)) [[unlikely]]
      if (!try_eager(peer, envelope, Buffer(data))) return false;
    statistics_.count_sent(data.size);
    return true;
  }

  // Receives without a Receive, straight from shared memory into `space`, which is contiguous. That works if the lane
  // has nothing else in hand, and the next packet comes within `spins` and is a small message that matches and fits.
  bool try_receive(Envelope pattern, const Buffer& space, int spins, Probed& received);

  // The most that `try_send` ever takes.
  std::int64_t largest_instant(int peer) {
    const std::lock_guard lock(lock_);
    return outbox_.route_to(peer).capabilities->largest_instant;
  }

  void start(Send& send);
  void start(Receive& receive) {
    prepare(receive);
    const std::lock_guard lock(lock_);
    receive.expect(1);
    if (matcher_.has_arrivals() && deliver_arrival(receive)) return;
    matcher_.post(receive);
    sign_.is_receiving.store(true, std::memory_order_relaxed);
  }
  // Either it ends in that way, or it goes on. Another thread may be waiting for it.
  void cancel(Send& send, Ending ending = Ending::cancelled);
  void cancel(Receive& receive, Ending ending = Ending::cancelled);
  bool is_unmatched(const Receive& receive) {
    const std::lock_guard lock(lock_);
    return receive.sequence != 0;
  }

  // Ends the sends to a peer that has failed, now and later, and the receives whose bytes it still owed.
  void lose(int peer);
  // Drops the unexpected messages of a context, now and later. Their sends end as revoked, unless they have ended.
  void close(std::uint64_t context);
  // When this process leaves: the sends of other jobs that still wait for its answer fail.
  void refuse_other_jobs();
  // Whether a message of `mail_context` has come since `take_mail`.
  bool has_mail() const { return has_mail_.load(std::memory_order_relaxed); }
  void note_mail() { has_mail_ = true; }
  void take_mail() { has_mail_ = false; }

  // Opens memory to the gets, puts and atomics of this job's ranks. Null if the lane's endpoint cannot do that.
  transport::Lease register_for_rma(const transport::Region& region);
  bool has_rma() const { return port_.within_job() && port_.within_job()->capabilities.has_rma; }
  bool has_atomic(transport::Atomic atomic);
  // To memory that was opened so. `completion` is done when the access has been carried out.
  void start(const transport::RemoteAccess& access, Completion& completion);
  void start(const transport::AtomicAccess& access, Completion& completion);

  // Looks among the messages that have arrived. With `taken`, the message is moved there, out of any receive's reach.
  std::optional<Probed> probe(Envelope pattern, Arrival::Owner* taken = nullptr);
  void start(Receive& receive, const Arrival& taken);

  // Handles arrived packets and sends waiting ones. Returns whether there were any.
  bool progress() {
    const bool advanced = (port_.local().ready_reader() || outbox_.has_backlog()) && exchange_packets();
    return (port_.has_endpoints() && poll_endpoints(advanced)) || advanced;
  }
  // Whether a peer beyond shared memory may soon be waiting for this lane's progress.
  bool has_far_work();
  void summon_peers(Summons& summons);
  bool has_backlog() const { return outbox_.has_backlog(); }
  void forget_peers(std::span<const int> peers);
  void renew_credit(std::span<const int> peers);
  Statistics statistics();
  void for_each_unexpected(const std::function<void(int peer, const Probed&)>& visit);
  void wait_until_unlocked() { const std::lock_guard lock(lock_); }

  // The peers whose small sends wait here as requests, with the credit that each has been granted so far.
  struct StarvedSender {
    int peer;
    std::int64_t window;
  };
  bool has_starved_senders() const { return requests_.has_bufferable(); }
  std::vector<StarvedSender> starved_senders();
  // Takes about that many bytes of such sends into unexpected buffers, and grants the rest as credit if they lacked
  // that. Returns the credit.
  std::int64_t relieve(int peer, std::int64_t bytes, std::int64_t most_credit);

 private:
  static void prepare(const Receive& receive) {
    if (receive.space.device()) [[unlikely]]
      receive.space.device()->prepare_receive(receive.space);
  }
  bool has_nothing_in_hand() const { return !matcher_.has_posted() && !matcher_.has_arrivals() && !has_backlog(); }
  bool is_receiving() const { return matcher_.has_posted() || !incoming_.is_idle(); }
  void update_sign() {
    sign_.is_receiving.store(is_receiving(), std::memory_order_relaxed);
    sign_.is_flooded.store(incoming_.buffered_bytes() > transport::shm::Channel::data_size, std::memory_order_relaxed);
  }
  bool is_active(const transport::Packet& message) const {
    return taker_ && header_of<Envelope>(message).context == active_context_;
  }
  transport::shm::ChannelReader* await_packet(int spins);
  bool try_eager(int peer, Envelope envelope, const Buffer& data);
  void look_for_credit();
  bool exchange_packets();
  bool poll_endpoints(bool is_busy_locally);
  void poll();
  void on_packet(const transport::Packet& packet) override;
  void on_completion(const transport::Completion& completion) override;
  OperationId expect_completion(int peer, Completion& completion);
  void on_cancel(const transport::Packet& packet);
  void handle(const transport::Packet& packet);
  void on_message(const transport::Packet& packet);
  void on_active_message(transport::Packet message);
  bool claim(const transport::Packet& message);
  void keep(transport::Packet message);
  void discard(const transport::Packet& message, Ending reason = Ending::revoked);
  void discard_arrivals(const std::function<bool(const transport::Packet&)>& is_unwanted,
                        Ending reason = Ending::revoked);
  Arrival::Owner take(Arrival& arrival);
  Arrival::Owner take_arrival(Envelope pattern);
  bool deliver_arrival(Receive& receive);
  void deliver(Receive& receive, const transport::Packet& message);
  void deliver_later(Receive& receive, transport::Packet message);
  Buffered buffer_push(transport::Packet message);
  void receive_push(const transport::Packet& message, OperationId id);
  void count_received(int peer, std::int64_t size) {
    statistics_.count_received(size);
    if (is_profiled_) [[unlikely]]
      profile::note_arrival(peer);
  }

  Lock lock_;
  std::atomic<bool> has_mail_ = false;
  const bool is_profiled_;
  const int number_, job_size_;
  transport::shm::LaneSign& sign_;
  transport::shm::Doorbell& doorbell_;
  Statistics statistics_;
  transport::Port port_;
  Callbacks callbacks_;
  Outbox outbox_;
  Incoming incoming_{outbox_};
  RendezvousSender sender_;
  RendezvousReceiver receiver_;
  Matcher matcher_;
  UnexpectedRequests requests_;
  std::atomic<unsigned> polls_ = 0;
  unsigned busy_rounds_ = 0, looks_for_credit_ = 0;
  ActiveMessages* taker_ = nullptr;
  std::uint64_t active_context_ = 0;
  Failures& failures_;
  std::unordered_set<std::uint64_t> closed_contexts_;
};

inline bool Lane::try_receive(Envelope pattern, const Buffer& space, int spins, Probed& received) {
  transport::shm::ChannelReader* reader = port_.local().ready_reader();
  if (!reader && !(reader = await_packet(spins))) [[unlikely]]
    return false;
  const std::lock_guard lock(lock_);
  if (!has_nothing_in_hand() || !reader->has_packet()) [[unlikely]]
    return false;
  const bool has_read = port_.local().read(*reader, [&](const transport::Packet& packet) {
    received = {header_of<Envelope>(packet), packet.length};
    if (!is_eager(packet) || !pattern.matches(received.envelope) || packet.length > space.size) [[unlikely]]
      return false;
    move_bytes(space.base, packet.payload, packet.length);
    count_received(packet.peer, packet.length);
    outbox_.owe_credit(packet.peer, packet.length);
    return true;
  });
  port_.local().announce_room();
  return has_read;
}

}  // namespace weft::messaging
