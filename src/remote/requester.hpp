// The origin's side of one-sided access to memory that it has not mapped, for MPI's windows and UPC++ alike.
//
// Adjacent bytes go by the network card, or by the kernel between local ranks, where the target's memory allows that.
// All else is a request to the target's server.
#pragma once

#include "remote/key_cache.hpp"
#include "remote/service.hpp"

namespace weft::remote {

struct Owner {
  // What can reach its memory without its server.
  enum class Shortcut { none, kernel, known_key, key_on_demand };

  int rank, peer;
  Shortcut shortcut = Shortcut::none;
  Key key{};                         // if it is known
  const Control* control = nullptr;  // for the kernel
};

struct Started {
  AccessPtr access;
  bool needs_flush = false;  // the target may change only after the access is done
};

// Safe for threads. A write that `is_confirmed` needs no flush. Any call may wait for earlier accesses.
class Requester {
 public:
  Requester(Service& service, std::uint64_t window);

  Started put(const Owner& target, const Place& place, const Buffer& data, bool is_confirmed = false);
  Started get(const Owner& target, const Place& place, const Buffer& space);
  // By the target's CPU. `before` is empty if the old values are not wanted.
  Started accumulate(const Owner& target, const Place& place, const Accumulate& accumulate, const Buffer& operand,
                     const Buffer& before, bool is_confirmed = false);
  // By the card, which must then make every update of that word. Null if the card cannot reach it, now or ever.
  AccessPtr accumulate_by_card(const Owner& target, std::uintptr_t address, transport::AtomicAccess atomic);
  // A thread that asks for a lock must wait for it.
  AccessPtr ask(const Owner& target, Request::Kind kind, LockMode mode = {});
  // Waits for the target's server.
  Description describe(const Owner& target);

  bool has_rma() const { return has_rma_; }

 private:
  using Direction = transport::RemoteAccess::Direction;

  std::optional<AccessPtr> try_shortcut(Direction direction, const Owner& target, const Buffer& there,
                                        const Buffer& here);
  AccessPtr try_rma(Direction direction, const Owner& target, std::uintptr_t first, const Buffer& here);
  Key key_for(const Owner& target, std::uintptr_t address);
  Request request_for(Request::Kind kind, const Place& place, bool is_confirmed);
  Started submit(const Owner& target, Request request, const Place& place, const Buffer& operand, const Buffer& space);
  void post(int peer, const Buffer& message);
  AccessPtr new_access(const Owner& target, int tag);

  Service& service_;
  messaging::Engine& engine_;
  messaging::Lane& lane_;
  const std::uint64_t window_;
  const bool has_rma_;
  KeyCache keys_;
};

}  // namespace weft::remote
