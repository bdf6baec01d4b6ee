// A rank's open accesses to those parts of one window that it has not mapped, which its flushes and unlocks complete.
#pragma once

#include <deque>
#include <unordered_map>

#include "remote/requester.hpp"

namespace weft::remote {

// One rank's part of a window, as another rank sees it.
struct Target : Description {
  // What this rank's epochs have done with it.
  enum class State : std::uint8_t { closed, open, locked_shared, locked_exclusive };

  Owner owner() const;

  Control* control = nullptr;  // null unless the two ranks share memory
  int rank = 0, peer = 0;
  bool is_mapped = false;
  std::atomic<bool> is_described = false;  // until then the description must not be read
  mutable std::atomic<State> state = State::closed;
};

// Safe for threads.
class Client {
 public:
  Client(Service& service, std::uint64_t window);

  AccessPtr put(const Target& target, const Place& place, const Buffer& data);
  AccessPtr get(const Target& target, const Place& place, const Buffer& space);
  AccessPtr accumulate(const Target& target, const Place& place, const Accumulate& accumulate, const Buffer& operand,
                       const Buffer& before);

  Description describe(const Target& target) { return requester_.describe({target.rank, target.peer}); }
  void lock(const Target& target, LockMode mode);
  // Also completes the accesses to that part.
  void unlock(const Target& target, LockMode mode);
  // For one part or, if that is null, for all. They return when the origin's buffers are free, or when the targets
  // have changed too.
  void finish_here(const Target* target) { finish(target, false); }
  void finish_there(const Target* target) { finish(target, true); }

 private:
  struct Traffic {
    const Target* target;
    std::deque<AccessPtr> underway;
    bool needs_flush = false;
  };

  AccessPtr record(const Target& target, const Started& started);
  void finish(const Target* target, bool reaches_target);

  messaging::Engine& engine_;
  Requester requester_;

  std::mutex mutex_;
  std::unordered_map<int, Traffic> traffic_;  // by rank
};

}  // namespace weft::remote
