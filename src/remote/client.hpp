// A rank's accesses to those parts of one segment that it has not mapped.
#pragma once

#include <deque>
#include <unordered_map>

#include "remote/requester.hpp"

namespace weft::remote {

// One rank's part of a segment, as another rank sees it.
struct Part {
  Target target() const { return {rank, peer}; }

  std::byte* base;  // in this process if it is mapped, and otherwise in its owner
  std::int64_t size, unit;
  Control* control;  // null unless the two ranks share memory
  std::optional<transport::RemoteRegion> key;
  int rank, peer;
  bool is_mapped;
  // Only its owner can tell whether an access is in bounds, or whether it goes to a GPU.
  bool is_opaque;
};

// Safe for threads.
class Client {
 public:
  Client(Service& service, std::uint64_t segment);

  AccessPtr put(const Part& part, const Place& place, const Buffer& data);
  AccessPtr get(const Part& part, const Place& place, const Buffer& space);
  AccessPtr update(const Part& part, const Place& place, const Update& update, const Buffer& operand,
                   const Buffer& before);

  void lock(const Part& part, LockMode mode);
  // Also completes the accesses to that part.
  void unlock(const Part& part, LockMode mode);
  // For one part or, if that is null, for all. They return when the origin's buffers are free, or when the targets
  // have changed too.
  void finish_here(const Part* part) { finish(part, false); }
  void finish_there(const Part* part) { finish(part, true); }

 private:
  struct Traffic {
    const Part* part;
    std::deque<AccessPtr> underway;
    bool needs_flush = false;
  };
  using Direction = transport::RemoteAccess::Direction;

  std::optional<AccessPtr> try_without_target(Direction direction, const Part& part, const Place& place,
                                              const Buffer& here);
  AccessPtr record(const Part& part, AccessPtr access, bool needs_flush);
  void finish(const Part* part, bool reaches_target);

  messaging::Engine& engine_;
  Requester requester_;

  std::mutex mutex_;
  std::unordered_map<int, Traffic> traffic_;  // by rank
  unsigned accesses_ = 0;
};

}  // namespace weft::remote
