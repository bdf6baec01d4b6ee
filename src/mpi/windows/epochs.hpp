// The synchronisation of a window: which targets this rank may access now, and who may access it.
#pragma once

#include <list>

#include "messaging/peer_list.hpp"
#include "remote/window.hpp"

namespace weft::mpi {

// Safe for threads that work on different targets, or within one epoch.
class Epochs {
 public:
  explicit Epochs(remote::Window& memory) : memory_(memory) {}

  static bool is_open(const remote::Target& target) {
    return target.state.load(std::memory_order_acquire) != State::closed;
  }
  // Before each access. An epoch for all targets opens each when it is first used, so its cost follows their number.
  void require_open(const remote::Target& target) {
    if (!is_open(target)) open(target);
  }
  // For a flush of one target or, if that is null, of all.
  void require_passive(const remote::Target* target) const {
    const AccessEpoch access = access_.load(std::memory_order_relaxed);
    if (access != AccessEpoch::lock_all &&
        (access != AccessEpoch::lock || (target && target->state.load(std::memory_order_relaxed) == State::closed)))
      fail_not_locked(target);
  }
  void require_all_closed();
  // In its place, for a window whose epochs could not all be ended.
  void end_after_failure();

  void fence(bool opens_another);

  // Without `checks`, the user vouches for the other side: no lock is taken, and no post is sent or awaited.
  void lock(const remote::Target& target, remote::LockMode mode, bool checks);
  void unlock(const remote::Target& target);
  void lock_all(bool checks);
  void unlock_all();

  void post(const messaging::PeerList& origins, bool checks);
  void start(const messaging::PeerList& targets, bool checks);
  void complete();
  // Ends what `post` began, if every origin has completed. Returns whether it did.
  bool end_exposure(bool waits);

 private:
  enum class AccessEpoch : std::uint8_t { none, start, lock, lock_all };
  using State = remote::Target::State;
  enum Signal { posted, completed };

  void open(const remote::Target& target);
  void open_locked(const remote::Target& target, remote::LockMode mode);
  void close(const remote::Target& target);
  void close_opened();
  void begin(AccessEpoch access);
  void require(AccessEpoch access) const;
  [[noreturn]] static void fail_not_locked(const remote::Target* target);

  std::vector<int> ranks_of(const messaging::PeerList& peers) const;
  void send(Signal signal, const std::vector<int>& ranks);
  std::list<messaging::Receive> expect(Signal signal, const std::vector<int>& ranks);

  remote::Window& memory_;
  std::atomic<AccessEpoch> access_ = AccessEpoch::none;

  std::mutex mutex_;  // guards the rest
  bool is_fenced_ = false, checks_all_ = false, is_exposed_ = false;
  int locks_ = 0;
  std::vector<int> opened_;  // by anything but `lock`
  std::list<messaging::Send> signals_;
  std::list<messaging::Receive> completions_;
};

}  // namespace weft::mpi
