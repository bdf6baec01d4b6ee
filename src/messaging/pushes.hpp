// The receiver's side of messages whose bytes come without being asked for. They go straight to a receive that is
// waiting and can take them as they are, and otherwise to a landing, which the sender's credit has paid for.
#pragma once

#include <unordered_map>

#include "messaging/outbox.hpp"

namespace weft::messaging {

class Pushes {
 public:
  Pushes(transport::Port& port, Outbox& outbox) : port_(port), outbox_(outbox) {}

  // For a `push` that no receive is waiting for.
  void keep(transport::Packet message) { landing_for(message); }
  void accept(Receive& receive, transport::Packet message);
  // Completes the receives whose landings have filled.
  void settle();

 private:
  struct Landing {
    int peer;
    std::int64_t length;
    std::unique_ptr<std::byte[]> bytes;
    Completion filling;
    Receive* receive = nullptr;
  };

  Landing& landing_for(const transport::Packet& message);

  transport::Port& port_;
  Outbox& outbox_;
  std::unordered_map<std::uint64_t, Landing> landings_;  // by ticket
  std::vector<std::uint64_t> awaited_;                   // of those that have a receive
};

}  // namespace weft::messaging
