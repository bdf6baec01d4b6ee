// Packets and bulk transfers to peers that shared memory does not reach. All lanes share one endpoint.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "bootstrap/launcher.hpp"
#include "transport/packet.hpp"
#include "transport/placement.hpp"

namespace weft::transport::ofi {

// What a peer needs in order to reach memory through the network card alone.
struct MemoryKey {
  std::uint64_t key;
  std::uint64_t address;  // of the first byte, as the provider counts
};

struct DirectAccess {
  enum class Direction { read, write };

  Direction direction;
  int peer;
  std::byte* here;
  MemoryKey there;
  std::int64_t length;
};

// The payload of the packet that announces a push.
struct Push {
  std::uint64_t ticket;
  std::int64_t length;
};

struct PacketCounts {
  std::uint64_t sent = 0, received = 0;
};

// Safe for threads, as long as each lane has one at a time.
//
// An operation may be given a `token`. When its memory is free again, the lane gets a packet of the kind `released`,
// whose header is the token and a count: 1 for a packet, or the bytes of a transfer, perhaps in several parts.
class Network {
 public:
  static constexpr std::int64_t largest_payload = 64 * 1024;

  // Collective over the job. `ask_for_poll` is called when packets are held back until the next poll, which must be
  // soon.
  static std::unique_ptr<Network> open(bootstrap::Launcher& launcher, const Placement& placement,
                                       std::function<void()> ask_for_poll);
  virtual ~Network() = default;

  // Returns false if there is no room now. A connection is made when a peer is first sent to.
  virtual bool try_send(int peer, int lane, Kind kind, const Header& header, std::int64_t length,
                        const std::function<void(std::byte*)>& fill, void* token) = 0;

  // A transfer goes straight between the users' buffers. The receiver starts it, and tells the sender the ticket.
  // There is none if the provider has no room for it now.
  virtual std::optional<std::uint64_t> receive_transfer(int peer, int lane, std::byte* first, std::int64_t length,
                                                        void* token) = 0;
  virtual void send_transfer(int peer, int lane, const std::byte* first, std::int64_t length, std::uint64_t ticket,
                             void* token) = 0;

  // A push is a transfer that its sender starts, right after a packet that announces it. That saves a round trip, which
  // is long only over sockets. Returns false, having sent nothing, if the transfer should wait for its receiver.
  virtual bool try_push(int peer, int lane, Kind kind, const Header& header, const std::byte* first,
                        std::int64_t length, void* token) = 0;
  // As soon as the announcement has come, since all that follows from the peer may be waiting behind the bytes.
  virtual void receive_push(int peer, int lane, std::byte* first, Push push, void* token) = 0;

  // Opens memory to RDMA until it is concealed, under a name that no other has. Empty if the provider has no RDMA or
  // refuses the memory. Over sockets there is none: it would be no faster, and strangers could use it.
  virtual std::optional<MemoryKey> expose(std::uint64_t name, std::byte* first, std::int64_t size) = 0;
  virtual void conceal(std::uint64_t name) = 0;
  // The token is released when the bytes are in their new place.
  virtual void access_directly(const DirectAccess& access, int lane, void* token) = 0;

  // Lets the provider work, and returns whether the lane has a packet.
  virtual bool poll(int lane) = 0;
  // The packet is valid until the lane's next call of this, which must come before long and until there is none.
  virtual std::optional<Packet> next_packet(int lane) = 0;

  // Whether data is on its way that moves only while the network is polled.
  virtual bool is_busy() const = 0;
  virtual PacketCounts count_packets() = 0;
  // From now on peers may leave, and failures are ignored.
  virtual void wind_down() = 0;
};

}  // namespace weft::transport::ofi
