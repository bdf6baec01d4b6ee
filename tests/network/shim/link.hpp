// An endpoint's cable: a socket, and the thread that plays its card.
#pragma once

#include <deque>
#include <functional>
#include <thread>

#include "domain.hpp"

namespace shim {

struct Packet {
  enum class Kind { connect, accept, message, read, write, atomic, done, credit };

  struct Head {
    Kind kind;
    std::uint64_t operation = 0;  // the origin's number for it, or 0 if it wants no `done`
    bool is_tagged = false;
    std::uint64_t tag = 0;
    fi_rma_iov there{};
    fi_datatype type{};
    fi_op update{};
    std::uint64_t operand = 0, compared = 0;
    int error = 0;
    Address from{};
  } head;
  std::string payload;
};

class Link {
 public:
  // The card's thread calls both with the lock held: one for each packet, and one whenever it has been woken.
  Link(const Domain& domain, std::function<void(Packet)> on_packet, std::function<void()> on_wake);
  // Without the lock. The thread ends, and packets that have not left by then may be lost.
  void unplug();
  ~Link();

  const Address& address() const { return address_; }
  // A packet to a process that has ended comes back as a `done` with an error.
  void send(const Address& to, Packet packet);
  void wake() const;

 private:
  bool is_cut() const;
  void flush();
  void run();

  const bool is_unplugged_;
  const std::function<void(Packet)> on_packet_;
  const std::function<void()> on_wake_;
  int socket_, bell_;
  Address address_;
  std::map<Address, std::deque<Packet>> outboxes_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace shim
