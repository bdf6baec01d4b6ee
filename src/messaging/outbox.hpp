// Everything that a lane sends goes through here, in order: at once if the transport has room, else from a backlog.
// It also keeps the credit that bounds how much a sender can make a receiver hold.
#pragma once

#include <cassert>
#include <deque>
#include <list>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "base/sparse_table.hpp"
#include "base/units.hpp"
#include "messaging/callbacks.hpp"
#include "messaging/protocol.hpp"
#include "transport/port.hpp"
#include "transport/shm/bulk_writer.hpp"

namespace weft::datatype {
class Download;
}

namespace weft::messaging {

class Outbox {
 public:
  Outbox(transport::Port& port, transport::shm::LaneSign& sign, Callbacks& callbacks, int peer_count);

  // It stays in place.
  const transport::Route& route_to(int peer) { return account(peer).route; }
  bool has_credit(int peer, std::int64_t length) { return account(peer).credit >= cost_of(length); }
  // About what the receiver's memory holds for a message that nobody has asked for.
  static std::int64_t cost_of(std::int64_t length) { return length + 192; }

  // Sends a small message if nothing stands in its way.
  bool try_eager(int peer, Envelope envelope, const Buffer& data) {
    Account& to = account(peer);
    if (data.size > to.route.capabilities->largest_instant || !to.is_open_to(data.size)) return false;
    const auto fill = [&](std::byte* payload) { to.writer.pack(data, 0, data.size, payload); };
    if (!to.route.try_send(kind_of(PacketKind::eager), to_header(envelope), data.size, fill)) return false;
    to.credit -= cost_of(data.size);
    return true;
  }
  // The same for the usual case of it: a few bytes to a busy peer on this node.
  bool try_eager_in_slot(int peer, Envelope envelope, const std::byte* bytes, std::uint32_t size) {
    Account* const to = find_account(peer);
    const auto fill = [&](std::byte* payload) { move_bytes(payload, bytes, size); };
    if (!to || !to->route.is_local() || !to->route.outlet->has_ring() || !to->is_open_to(size)) [[unlikely]]
      return false;
    if (!to->route.outlet->try_send(kind_of(PacketKind::eager), to_header(envelope), size, fill)) return false;
    to->credit -= cost_of(size);
    return true;
  }

  // Sends a larger one without asking, if the endpoint can push and nothing stands in its way.
  bool try_push(Send& send);
  // The same through a ring.
  bool try_push_locally(Send& send);
  // Whether a second copy through shared memory costs less than `nanoseconds`.
  bool writes_quicker(const Send& send, float nanoseconds) {
    return account(send.peer).writer.is_quicker(send.data.size, nanoseconds);
  }
  // Where the packets of a local rank's last push go.
  OperationId& push_from(int peer) { return account(peer).push; }

  // These two count one unit of the send when its last byte has left.
  void eager(Send& send);
  void stream(Send& send, OperationId receive, Range range);
  // Takes back an eager send that has not left.
  bool cancel(const Send& send);

  template <class Payload>
  void control(int peer, PacketKind kind, const transport::Header& header, const Payload& payload) {
    Pending pending{kind, header, nullptr, {0, sizeof payload}};
    static_assert(sizeof payload <= sizeof pending.payload);
    std::memcpy(pending.payload.data(), &payload, sizeof payload);
    submit(peer, std::move(pending));
  }
  void control(int peer, PacketKind kind, const transport::Header& header) { submit(peer, {kind, header}); }

  // The receiver's side of a message that was paid for and has been taken, and the sender's side of the answer.
  void owe_credit(int peer, std::int64_t length) {
    if (Account& from = account(peer); (from.owed += cost_of(length)) >= from.most_owed) [[unlikely]]
      settle(peer);
  }
  void add_credit(int peer, std::int64_t credit) { account(peer).credit += credit; }

  // All the credit that this lane has granted the peer. It only grows.
  std::int64_t window_of(int peer) { return account(peer).window; }
  void widen_window(int peer, std::int64_t credit);
  // For a peer that has shown its need. In a large job it gets a working window only now, while the budget lasts.
  void widen_narrow_window(int peer);

  // A peer that has failed gets no more packets, and leaves no credit.
  void lose(int peer);
  bool has_lost(int peer) {
    const Account* const found = find_account(peer);
    return found && found->is_lost;
  }
  // For a peer of another job that is met again. It may have forgotten what it owes.
  void renew_credit(int peer) {
    Account* const found = peer < job_size_ ? nullptr : find_account(peer);
    if (found && !found->is_lost) found->credit = std::max(found->credit, window_between_jobs);
  }
  // For a peer whose number is no longer used.
  void forget(int peer) {
    if (const Account* const found = find_account(peer); found && !found->backlog) accounts_.erase(peer);
  }

  // For work that waits for a GPU. `step` is called in each flush until it returns true, and counts as backlog.
  void poll_until(std::function<bool()> step) {
    errands_.push_back(std::move(step));
    sign_.has_backlog = true;
  }

  // Any thread may ask.
  bool has_backlog() const { return sign_.has_backlog.load(std::memory_order_relaxed); }
  bool has_open_pushes() const { return open_pushes_ > 0; }
  // Returns whether anything left.
  bool flush();

 private:
  static constexpr std::int64_t window_between_jobs = MiB;

  struct Pending {
    PacketKind kind;
    transport::Header header;
    Send* send;   // whose data is the payload; null for a control packet
    Range range;  // what is left of the payload
    std::array<std::byte, sizeof(RequestToSend)> payload;
    std::shared_ptr<datatype::Download> download;  // reads ahead, if the payload is on a GPU and may have to wait

    bool is_cancelled() const { return kind == PacketKind::eager && !send; }
  };

  struct Account {
    bool is_open_to(std::int64_t length) const { return credit >= cost_of(length) && !backlog; }

    transport::Route route;
    std::int64_t credit;
    std::unique_ptr<std::deque<Pending>> backlog;  // null when empty
    std::int64_t window, most_owed, owed = 0;
    std::uint64_t backlog_start = 0;  // how many have left the backlog, ever
    OperationId push = 0;
    bool is_lost = false;
    transport::shm::BulkWriter writer;
  };

  static transport::Kind kind_of(PacketKind kind) { return static_cast<transport::Kind>(kind); }

  Account* find_account(unsigned peer) { return accounts_.find(peer); }
  Account& account(int peer) {
    Account* const found = find_account(peer);
    return found ? *found : open_account(peer);
  }
  [[gnu::cold]] Account& open_account(int peer);
  void settle(int peer);
  void repay(int peer);
  void submit(int peer, Pending&& pending);
  bool transmit(Account& to, Pending& pending);

  transport::Port& port_;
  transport::shm::LaneSign& sign_;
  Callbacks& callbacks_;
  const int job_size_;
  SparseTable<Account> accounts_;
  std::int64_t budget_left_;
  std::vector<int> backlogged_;
  std::list<std::function<bool()>> errands_;
  std::uint64_t packets_sent_ = 0;
  int open_pushes_ = 0;
};

}  // namespace weft::messaging
