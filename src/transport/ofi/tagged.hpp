// Transfers by libfabric's tagged messages, straight between two buffers. Both ends cut one into the same parts, whose
// tags follow each other.
#pragma once

#include <list>

#include "base/random.hpp"
#include "base/units.hpp"
#include "transport/ofi/operation.hpp"
#include "transport/ofi/registry.hpp"

namespace weft::transport::ofi {

class Device;

class TaggedTransfers {
 public:
  // Slingshot's tags have 48 bits, and `net` wants the top one clear. The next says that the sender chose the tag.
  static constexpr std::uint64_t tag_limit = std::uint64_t{1} << 46, pushed = tag_limit;
  // Other packets to the peer can pass between the parts of a transfer over a socket.
  static constexpr std::int64_t socket_part = MiB;

  explicit TaggedTransfers(Device& device);
  ~TaggedTransfers();

  // Returns the first tag, or none if there is no room now or the memory cannot be registered.
  std::optional<std::uint64_t> try_receive(Peer& peer, const Region& space, Claim claim);
  void receive_push(Peer& peer, const Region& space, std::uint64_t tag, Claim claim);
  void send(Peer& peer, const Region& data, void* descriptor, std::uint64_t tag, Claim claim);

  // Ends the peer's transfers.
  void abandon(const Peer& peer);

  std::size_t open_parts() const { return open_parts_; }

 private:
  struct Transfer;
  class Part;

  std::int64_t part_size_for(std::int64_t length) const;
  void start(Peer& peer, const Region& region, std::uint64_t tag, Claim claim, Transfer transfer);
  void end(Transfer& transfer);

  Device& device_;
  std::list<Transfer> transfers_, abandoned_;
  std::size_t open_parts_ = 0;
  // At a million parts a second, a tag comes again after two years. The random start keeps strangers from guessing one.
  std::uint64_t next_tag_ = random_number() % tag_limit;
};

}  // namespace weft::transport::ofi
