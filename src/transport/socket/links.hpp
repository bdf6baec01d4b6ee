// Packets to and from the processes of other jobs, over sockets.
//
// Jobs that were started apart share no arena, and on many fabrics they may not even talk. Sockets serve them all. Each
// direction has its own connection, which the sender makes when it first has something to send.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/lock.hpp"
#include "transport/packet.hpp"
#include "transport/socket/listener.hpp"

namespace weft::transport::socket {

// What a process is called in every job.
struct Name {
  std::uint64_t job;
  std::int64_t rank;

  auto operator<=>(const Name&) const = default;
};

struct Card {
  Name name;
  Address address;
};

// Safe for threads, as long as each lane has one at a time.
class Links {
 public:
  // Peers are numbered from `first_peer` on. `ask_for_poll` is called when bytes are left to be sent by a later poll.
  Links(Name self, int first_peer, std::function<void()> ask_for_poll);

  Card own_card() const { return {self_, listener_.address()}; }
  // Returns the peer's number.
  int introduce(const Card& card);
  Name name_of(int peer);
  // While anyone holds this, the loss of a process of the peer's job is an error.
  std::shared_ptr<const void> bond_with(int peer);

  // As in ofi::Network.
  bool try_send(int peer, int lane, Kind kind, const Header& header, std::int64_t length,
                const std::function<void(std::byte*)>& fill);
  bool poll(int lane);
  std::optional<Packet> next_packet(int lane);
  bool is_busy() const { return is_busy_; }

  // Tells the peers that this process is about to end, and that this is no failure.
  void take_leave();

 private:
  struct Frame;
  struct Peer {
    Card card;
    Descriptor socket = Descriptor();
    std::vector<std::byte> unsent;
    bool has_called = false, is_gone = false;
  };
  struct Caller {
    Descriptor socket;
    int peer = -1;
    bool has_taken_leave = false;
    std::vector<std::byte> unread;
  };
  struct Delivery {
    Packet packet;
    std::vector<std::byte> payload;
  };

  Peer& peer_at(int peer) { return peers_[peer - first_peer_]; }
  int number_of(const Card& card);
  void connect(Peer& peer);
  static std::byte* append(Peer& peer, const Frame& frame);
  static bool flush(Peer& peer);
  void send_soon(Peer& peer);
  bool hear(Caller& caller);
  void take_frames(Caller& caller);
  static void forget(Peer& peer);
  void lose(Peer& peer, const std::string& cause);

  const Name self_;
  const int first_peer_;
  const std::function<void()> ask_for_poll_;
  Listener listener_;
  EventSet events_;

  Lock lock_{true};
  std::deque<Peer> peers_;
  std::map<Name, int> numbers_;
  std::unordered_map<std::uint64_t, std::weak_ptr<const void>> bonds_;  // by job
  std::unordered_map<int, Caller> callers_;                             // by descriptor
  std::vector<Peer*> backlogged_;
  std::atomic<bool> is_busy_ = false;
  bool has_taken_leave_ = false;
  std::array<std::byte, std::size_t{128} * 1024> scratch_;
  std::array<std::deque<Delivery>, lane_count> queues_;
  std::array<Delivery, lane_count> current_;
};

}  // namespace weft::transport::socket
