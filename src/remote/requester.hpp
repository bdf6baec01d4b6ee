// Asks other ranks' servers for accesses to one segment. It keeps no record of them.
#pragma once

#include "remote/access.hpp"
#include "remote/service.hpp"

namespace weft::remote {

struct Target {
  int rank, peer;
};

// Safe for threads. A write that `is_confirmed` is done only when the target has changed.
class Requester {
 public:
  Requester(Service& service, std::uint64_t segment);

  AccessPtr put(Target target, const Place& place, const Buffer& data, bool is_confirmed = false);
  AccessPtr get(Target target, const Place& place, const Buffer& space);
  // `before` is empty if the old values are not wanted.
  AccessPtr update(Target target, const Place& place, const Update& update, const Buffer& operand, const Buffer& before,
                   bool is_confirmed = false);
  // A thread that asks for a lock must wait for it.
  AccessPtr ask(Target target, Request::Kind kind, LockMode mode = {});
  AccessPtr new_access(Target target, int tag);

 private:
  Request request_for(Request::Kind kind, const Place& place, bool is_confirmed);
  AccessPtr submit(Target target, Request request, const Place& place, const Buffer& operand, const Buffer& space);
  void post(int peer, const Buffer& message);

  Service& service_;
  messaging::Engine& engine_;
  messaging::Lane& lane_;
  const std::uint64_t segment_;
};

}  // namespace weft::remote
