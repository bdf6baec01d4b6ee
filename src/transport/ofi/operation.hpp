// Anything that is handed to the provider, and comes back through its completion queue.
#pragma once

#include <rdma/fabric.h>

#include "transport/endpoint.hpp"

namespace weft::transport::ofi {

struct Peer;

// Who is told of an operation's end.
struct Claim {
  int lane;
  OperationId id;
};

// It stays in place from its post to its completion.
class Operation {
 public:
  explicit Operation(Peer* peer = nullptr, Claim claim = {}) : peer(peer), claim(claim) {}
  Operation(const Operation&) = delete;

  // Returns what libfabric does.
  virtual ssize_t post() = 0;
  // It may destroy the operation. `length` is that of a received message.
  virtual void on_completion(std::size_t length) = 0;
  // Returns whether the failure is harmless, and has been dealt with.
  virtual bool recover_from(int /*error*/) { return false; }

  void* context() { return &context_; }
  static Operation* of(void* context) { return context ? static_cast<Context*>(context)->operation : nullptr; }

  Peer* peer;  // null for a receive that any may fill
  Claim claim;

 protected:
  ~Operation() = default;

 private:
  struct Context {
    fi_context2 provider_scratch;
    Operation* operation;
  } context_{{}, this};
};

}  // namespace weft::transport::ofi
