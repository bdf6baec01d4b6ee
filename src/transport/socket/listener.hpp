// Where processes of other jobs reach this one: a Unix socket without a file for this host, and TCP for others.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "base/event_set.hpp"

namespace weft::transport::socket {

// It holds no pointer and no padding, so it can be sent.
struct Address {
  std::uint64_t key;  // a caller's first bytes
  std::uint64_t host, name;
  std::uint32_t port;
  std::array<std::uint32_t, 7> ip_addresses;  // zero after the last

  std::string to_text() const;
  // Fails with the class `port` if it is none.
  static Address from_text(std::string_view text);
};

// Safe for threads. Its connections do not block.
class Listener {
 public:
  Listener();

  const Address& address() const { return address_; }
  // Readable when `admit` has work.
  int descriptor() const { return events_.descriptor(); }
  // The next caller that has shown the key, or a closed descriptor if there is none now.
  Descriptor admit();

 private:
  struct Caller {
    Descriptor socket;
    std::string heard;
  };

  Address address_{};
  EventSet events_;
  Descriptor local_, remote_;
  std::mutex mutex_;
  std::deque<Caller> callers_;
};

// Takes ten seconds at most. Fails with the class `proc_aborted` if nothing listens there any more.
Descriptor connect_to(const Address& address);

}  // namespace weft::transport::socket
