// Calls a Listener until that has answered. It never blocks.
#pragma once

#include <chrono>
#include <vector>

#include "base/descriptor.hpp"
#include "transport/socket/address.hpp"

namespace weft::transport::socket {

class Connector {
 public:
  explicit Connector(const Address& address) : address_(address), is_local_(address.host == own_host()) {}

  // Returns the connection once the listener has welcomed it, and a closed descriptor until then. Fails with the class
  // `proc_aborted` if nothing listens there any more.
  Descriptor advance();
  // Readable when the answer has come. Negative if none is due yet.
  int descriptor() const { return line_.number(); }

 private:
  Descriptor connect_locally() const;
  Descriptor connect_by_tcp();
  void start_attempts();
  void note_hang_up();
  [[noreturn]] void fail_to_reach(int error) const;

  Address address_;
  bool is_local_;
  Descriptor line_;                   // over which the key has gone
  std::vector<Descriptor> attempts_;  // to each IP address, until one of them connects
  std::chrono::steady_clock::time_point deadline_;
  std::string tried_;
  int hang_ups_ = 0;
  bool was_refused_ = false;
};

}  // namespace weft::transport::socket
