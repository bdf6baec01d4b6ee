// The endpoints that a device has talked to, and whether they can still be reached.
//
// Providers hide a lost peer: they refuse a send for ever, or accept it and say nothing. So a peer that was sent to,
// and has then been silent, is sent a probe that completes only when the other end has it. If that takes most of
// WEFT_HOST_TIMEOUT, the peer has failed. Time is counted in checks, so a job that was suspended has lost none.
//
// Over sockets there is also the knock: a plain connection to the peer's port, which its kernel answers. It clears a
// rank that a debugger has stopped, whose probe must wait. And it is the real test under ofi_rxm, which completes a
// probe as soon as the socket has taken it.
#pragma once

#include <atomic>
#include <chrono>
#include <map>

#include "base/descriptor.hpp"
#include "transport/ofi/directory.hpp"
#include "transport/ofi/operation.hpp"

namespace weft::transport::ofi {

class Device;

// It is its own probe.
struct Peer final : Operation {
  enum class State {
    unknown,
    connected,
    unreachable,
    failed,     // as the launcher says. Nothing more is posted for it.
    abandoned,  // its operations have been ended, whatever the provider says of them later
  };

  Peer(Device& device, EndpointName name, fi_addr_t address)
      : Operation(this), device(device), name(name), address(address) {}

  ssize_t post() override;
  void on_completion(std::size_t length) override;

  Device& device;
  const EndpointName name;
  const fi_addr_t address;
  State state = State::unknown;
  int frames_held = 0;

  bool was_sent_to = false;             // since the last probe
  std::atomic<bool> was_heard = false;  // since the last check. A lane sets it without the device's lock.
  bool is_probed = false, needs_knock = false;
  int silent_checks = 0;
  Descriptor knock;
};

class Peers {
 public:
  explicit Peers(Device& device) : device_(device) {}

  // It stays in place.
  Peer& operator[](EndpointName name);
  std::size_t size() const { return peers_.size(); }
  // Those of a rank's endpoints that the device has talked to.
  std::vector<Peer*> endpoints_of(int peer);

  static std::chrono::milliseconds check_period();
  void check();

 private:
  void check(Peer& peer);
  enum class Knock { answered, unanswered, not_made };
  Knock knock_at(Peer& peer);

  Device& device_;
  std::map<EndpointName, Peer> peers_;
  int knocks_left_ = 0;  // in this check
};

}  // namespace weft::transport::ofi
