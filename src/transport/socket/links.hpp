// Packets to and from the processes of other jobs, over sockets.
//
// Jobs that were started apart share no arena, and on many fabrics they may not even talk. Sockets serve them all. Each
// direction has its own connection, which the sender makes when it has something to send.
//
// The receiver ends a connection with a receipt for the bytes that it has taken: when it reads a farewell, or when it
// leaves MPI. The sender makes no new connection before it has the receipt, so packets keep their order. A connection
// that ends in any other way means that a process was lost.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/lock.hpp"
#include "transport/packet.hpp"
#include "transport/socket/connector.hpp"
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
  // It is an error if such a packet does not reach its peer. Others, such as credit, may be too late for one that has
  // left.
  using IsMessage = bool (*)(Kind);

  // Peers are numbered from `first_peer` on, and no number is used twice. `ask_for_poll` is called when bytes are left
  // to be sent by a later poll. A lost peer is an error, unless the job `outlives_failures`.
  Links(Name self, int first_peer, std::function<void()> ask_for_poll, IsMessage is_message,
        bool outlives_failures = false);

  Card own_card() const { return own_card_; }
  // Returns the peer's number.
  int introduce(const Card& card);
  Name name_of(int peer);
  // While anyone holds this, the loss of a process of the peer's job is an error.
  std::shared_ptr<const void> bond_with(int peer);
  // While anyone holds these, the processes of the peer's job, or of all jobs, keep their numbers.
  std::shared_ptr<const void> pin(int peer);
  std::shared_ptr<const void> pin_all();

  // For LinkEndpoint.
  bool try_send(int peer, int lane, Kind kind, const Header& header, std::int64_t length,
                const std::function<void(std::byte*)>& fill);
  bool poll(int lane);
  std::optional<Packet> next_packet(int lane);
  bool has_packets(int lane);
  std::vector<int> take_lost_peers();
  // Readable when `poll` has something to hear.
  int descriptor() const { return events_.descriptor(); }
  bool is_busy() const { return is_busy_; }

  // Ends the connections to a job, whose processes then take the end of this one for no failure.
  void part_from(std::uint64_t job);
  // Whether the kernel has all that is for the job.
  bool has_flushed(std::uint64_t job);
  // Drops the cards of the jobs that have no bond, pin or connection, and returns their peers. Such a job is new if it
  // is met again.
  std::vector<int> forget_unused();
  // Parts from all jobs, and takes no more packets.
  void take_leave();

 private:
  struct Frame;
  struct Job {
    std::weak_ptr<const void> bond, pin;
    std::map<std::int64_t, int> peers;  // by rank
    bool has_parted = false;
  };
  struct Peer {
    Card card;
    bool is_lost = false;
  };
  // Positions count the bytes of one connection.
  struct Outgoing {
    std::optional<Connector> connector;  // until there is a socket
    Descriptor socket = Descriptor();
    std::vector<std::byte> unsent;
    std::uint64_t sent = 0, end_of_last_message = 0;
    bool is_backlogged = false, has_said_farewell = false;
    std::string receipt;
  };
  struct Incoming {
    Descriptor socket;
    int peer = -1;  // until the greeting
    std::uint64_t taken = 0;
    std::vector<std::byte> unread;
  };
  struct Delivery {
    Packet packet;
    std::vector<std::byte> payload;
  };

  int number_of(const Card& card);
  Name known_name(int peer) const;
  Job& job_of(int peer) { return jobs_.at(known_name(peer).job); }
  void lose(int peer, std::string_view cause);

  Outgoing& open(int peer);
  static std::byte* append(Outgoing& to, const Frame& frame);
  void say_farewell(int peer);
  void send_soon(int peer);
  void flush(int peer);
  bool finish_connecting(int peer);
  void read_receipt(int peer);
  void close(int peer);

  void admit_callers();
  void hear(int descriptor);
  bool take_frames(Incoming& from);
  static void give_receipt(const Incoming& from);

  const std::function<void()> ask_for_poll_;
  const IsMessage is_message_;
  const bool outlives_failures_;
  std::optional<Listener> listener_{std::in_place};  // until this process leaves
  const Card own_card_;
  EventSet events_;

  Lock lock_{true};
  int next_peer_;
  std::map<int, Peer> peers_;
  std::map<std::uint64_t, Job> jobs_;
  std::weak_ptr<const void> pin_of_all_;
  std::unordered_map<int, Outgoing> outgoing_;   // by peer
  std::unordered_map<int, int> peer_of_socket_;  // for those
  std::unordered_map<int, Incoming> incoming_;   // by descriptor
  std::vector<int> backlogged_, lost_;
  std::atomic<bool> is_busy_ = false;
  std::array<std::byte, std::size_t{128} * 1024> scratch_;
  std::array<std::deque<Delivery>, lane_count> queues_;
  std::array<Delivery, lane_count> current_;
};

}  // namespace weft::transport::socket
