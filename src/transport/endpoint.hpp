// The contract between the protocols and every transport but shared memory, whose path is inlined.
//
// An endpoint is one lane's way to a set of peers. It always carries packets. What else it can do, its capabilities
// say, and the protocols choose by those alone.
#pragma once

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

#include "transport/packet.hpp"
#include "transport/region.hpp"

namespace weft::transport {

// The caller's name for an operation, which comes back in its completion. Zero asks for none.
using OperationId = std::uint64_t;
// Pairs a transfer's send with its receive. It can be sent.
using Ticket = std::uint64_t;

struct Capabilities {
  std::int64_t largest_payload;
  // A longer packet may be stuck here until this process polls again, so its sender should wait for the completion.
  std::int64_t largest_instant = largest_payload;
  // Programs count on a send of up to this many bytes to return before it is received.
  std::int64_t largest_buffered = largest_payload;
  std::int64_t largest_push = 0;
  bool has_transfers = false;
  bool has_rma = false;
  bool has_rdma = false;      // its RMA completes while the target does not poll
  bool reaches_gpus = false;  // it may register memory on a GPU
  // Registering this much takes about as long as moving it, so the two can overlap.
  std::int64_t piece_size = 0;
};

// An operation has ended, or a peer cannot be reached. That peer's operations stay open until it is abandoned.
struct Completion {
  enum class Status : std::uint8_t { ended, unreachable, peer_ended };

  OperationId operation;  // if one has ended
  Status status = Status::ended;
  int peer = 0;
  std::string cause;  // a sentence that names both ends
};

struct RemoteAccess {
  enum class Direction { get, put };

  Direction direction;
  int peer;
  Region here;
  RemoteRegion there;
};

// An update of one word by the card. It is not atomic with any CPU's.
struct Atomic {
  enum class Action : std::uint8_t { read, write, compare_and_swap, sum, product, min, max, band, bor, bxor };
  enum class Type : std::uint8_t { int32, int64, uint32, uint64, float32, float64 };

  int size() const { return static_cast<int>(type) % 2 == 0 ? 4 : 8; }

  Action action;
  Type type;
};

struct AtomicAccess {
  Atomic atomic;
  int peer;
  RemoteRegion there;
  std::uint64_t operand, expected;  // in their first bytes
  std::byte* before;                // gets the old value, unless it is null
};

// For one thread at a time. Calling for a capability that is lacking is a fault of the caller's.
class Endpoint {
 public:
  // Its functions may call the endpoint, but for `poll`.
  class Handler {
   public:
    virtual void on_packet(const Packet& packet) = 0;
    virtual void on_completion(const Completion& completion) = 0;

   protected:
    ~Handler() = default;
  };
  // Writes a packet's payload at the address that it is given.
  using Fill = std::function<void(std::byte*)>;

  explicit Endpoint(const Capabilities& capabilities) : capabilities(capabilities) {}
  virtual ~Endpoint() = default;

  // Returns false if there is no room now, which may turn out only after `fill` has run. A peer's address is fetched,
  // and its connection made, when it is first sent to. Only a packet beyond `largest_instant` may have an id.
  virtual bool try_send(int peer, Kind kind, const Header& header, std::int64_t length, const Fill& fill,
                        OperationId id) = 0;
  // Lets the transport work, and hands over what has come. Returns whether anything had.
  virtual bool poll(Handler& handler) = 0;

  // With `has_transfers` or `has_rma`. Null if it is refused: the memory cannot be pinned, or too much is.
  virtual Lease register_memory(const Region& /*region*/, Rights /*access*/) { return nullptr; }
  // Whether the region's registration would be kept for its next use.
  virtual bool keeps_registered(const Region& /*region*/) { return false; }

  // With `has_transfers`: a send and a receive straight between two buffers. The receiver starts, and tells the sender
  // the ticket. There is none if it has no room now. The sender's region must be registered.
  virtual std::optional<Ticket> start_receive(int /*peer*/, const Region& /*space*/, OperationId /*id*/) {
    std::abort();
  }
  virtual void start_send(int /*peer*/, const Region& /*data*/, Ticket /*ticket*/, OperationId /*id*/) { std::abort(); }

  // Up to `largest_push`: a transfer that its sender starts, right behind a packet whose payload is a Push. Returns
  // false, having sent nothing, if the transfer should wait for its receiver.
  virtual bool try_push(int /*peer*/, Kind /*kind*/, const Header& /*header*/, const Region& /*data*/,
                        OperationId /*id*/) {
    std::abort();
  }
  // As soon as that packet has come, since all that follows from the peer may be waiting behind the bytes.
  virtual void receive_push(int /*peer*/, const Region& /*space*/, Ticket /*ticket*/, OperationId /*id*/) {
    std::abort();
  }

  // With `has_rma`. It completes when the bytes are in their new place. `here` need be registered only if it is
  // on a GPU.
  virtual void start(const RemoteAccess& /*access*/, OperationId /*id*/) { std::abort(); }

  virtual bool has_atomic(Atomic /*atomic*/) { return false; }
  // It completes when the word has changed. The peer may be any of the job's, this rank too.
  virtual void start(const AtomicAccess& /*access*/, OperationId /*id*/) { std::abort(); }

  const Capabilities capabilities;
};

struct Push {
  Ticket ticket;
  std::int64_t length;
};

}  // namespace weft::transport
