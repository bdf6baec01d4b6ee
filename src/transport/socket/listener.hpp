// Takes the calls of other jobs' processes.
#pragma once

#include <mutex>

#include "base/gate.hpp"
#include "transport/socket/address.hpp"

namespace weft::transport::socket {

// Safe for threads. Its connections do not block.
class Listener {
 public:
  Listener();

  const Address& address() const { return address_; }
  // Readable when `admit` has work.
  int descriptor() const { return gate_.descriptor(); }
  // Welcomes the next caller that has shown the key. Returns a closed descriptor if there is none now.
  Descriptor admit();

 private:
  Address address_;
  std::mutex mutex_;
  Gate gate_;
};

}  // namespace weft::transport::socket
