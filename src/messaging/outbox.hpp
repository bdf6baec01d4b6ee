// Everything that a lane sends goes through here, in order: at once if the transport has room, else from a backlog.
// It also keeps the credit that bounds how much a sender can make a receiver hold.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "messaging/protocol.hpp"
#include "transport/port.hpp"
#include "transport/shm/bulk_writer.hpp"

namespace weft::datatype {
class Download;
}

namespace weft::messaging {

class Outbox {
 public:
  Outbox(transport::Port& port, int peer_count);

  transport::Route route_to(int peer) { return account(peer).route; }
  bool has_credit(int peer, std::int64_t length) { return account(peer).credit >= cost_of(length); }

  // Sends a small message if nothing stands in its way.
  bool try_eager(int peer, Envelope envelope, const Buffer& data) {
    Account& to = account(peer);
    if (data.size > to.largest_instant || !to.is_open_to(data.size)) return false;
    const auto fill = [&](std::byte* payload) { to.writer.pack(data, 0, data.size, payload); };
    if (!port_.try_send(to.route, kind_of(PacketKind::eager), to_header(envelope), data.size, fill)) return false;
    to.credit -= cost_of(data.size);
    return true;
  }
  // The same for the usual case of it: a few bytes to a busy peer on this node.
  bool try_eager_in_slot(int peer, Envelope envelope, const std::byte* bytes, std::uint32_t size) {
    Account* const to = find_account(peer);
    const auto fill = [&](std::byte* payload) { move_bytes(payload, bytes, size); };
    if (!to || !to->outlet || !to->is_open_to(size)) [[unlikely]]
      return false;
    if (!to->outlet->try_send(kind_of(PacketKind::eager), to_header(envelope), size, fill)) return false;
    to->credit -= cost_of(size);
    return true;
  }

  // Sends a larger one without asking, if the network would have that and nothing stands in its way.
  bool try_push(Send& send);

  // These two count one unit of the send when its last byte has left.
  void eager(Send& send);
  void stream(Send& send, Receive* receive, Range range);
  // Takes back an eager send that has not left.
  bool withdraw(const Send& send);

  template <class Payload>
  void control(int peer, PacketKind kind, const transport::Header& header, const Payload& payload) {
    Pending pending{kind, header, nullptr, {0, sizeof payload}};
    static_assert(sizeof payload <= sizeof pending.payload);
    std::memcpy(pending.payload.data(), &payload, sizeof payload);
    submit(peer, std::move(pending));
  }
  void control(int peer, PacketKind kind, const transport::Header& header) { submit(peer, {kind, header}); }

  // The receiver's side of an eager message that has been taken, and the sender's side of the answer.
  void owe_credit(int peer, std::int64_t length) {
    if (Account& from = account(peer); 4 * (from.owed += cost_of(length)) >= from.window) [[unlikely]]
      repay(peer);
  }
  void add_credit(int peer, std::int64_t credit) { account(peer).credit += credit; }

  // Any thread may ask.
  bool has_backlog() const { return has_backlog_.load(std::memory_order_relaxed); }
  // Returns whether anything left.
  bool flush();

 private:
  struct Pending {
    PacketKind kind;
    transport::Header header;
    Send* send;   // whose data is the payload; null for a control packet
    Range range;  // what is left of the payload
    std::array<std::byte, sizeof(Offer)> payload;
    std::shared_ptr<datatype::Download> download;  // reads ahead, if the payload is streamed from a GPU
  };

  struct Account {
    bool is_open_to(std::int64_t length) const { return credit >= cost_of(length) && !backlog; }

    transport::Route route;
    std::int64_t largest_instant, window, credit, owed = 0;
    std::unique_ptr<std::deque<Pending>> backlog;  // null when empty
    transport::shm::Outlet* outlet = nullptr;      // null for a remote peer
    transport::shm::BulkWriter writer;
  };

  static transport::Kind kind_of(PacketKind kind) { return static_cast<transport::Kind>(kind); }
  // About what the receiver's memory holds for a message that nobody has asked for.
  static std::int64_t cost_of(std::int64_t length) { return length + 192; }

  Account* find_account(unsigned peer) { return peer < accounts_.size() ? accounts_[peer].get() : nullptr; }
  Account& account(int peer) {
    Account* const found = find_account(peer);
    return found ? *found : open_account(peer);
  }
  [[gnu::cold]] Account& open_account(int peer);
  void repay(int peer);
  void submit(int peer, Pending&& pending);
  bool transmit(int peer, Pending& pending);

  transport::Port& port_;
  const std::int64_t window_;
  std::vector<std::unique_ptr<Account>> accounts_;
  std::vector<int> backlogged_;
  std::uint64_t packets_sent_ = 0;
  std::atomic<bool> has_backlog_ = false;
};

}  // namespace weft::messaging
