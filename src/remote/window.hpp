// Memory that a team's ranks can reach without its owners taking part.
//
// A part in the node's arena is mapped, and is reached by loads, stores and atomic instructions. So is a rank's own.
// Any other goes through the Client.
//
// A rank knows the parts of those that it shares memory with, and asks for another's when it first needs it. So neither
// the making of a window nor its memory grows with the number of nodes.
#pragma once

#include "remote/client.hpp"

namespace weft::remote {

// What one rank brings to a new window.
struct Contribution {
  enum class Kind {
    given,      // `size` bytes at `base`
    attached,   // nothing yet
    allocated,  // `size` new bytes, all zero
    shared,     // the same, mapped by all the ranks, each part after the one before
  };

  Kind kind;
  void* base = nullptr;
  std::int64_t size = 0, unit = 1;
  std::int64_t alignment = 1;  // of new bytes
};

// Safe for threads, apart from its collective calls.
class Window {
 public:
  // Collective over `parent`. If memory is lacking, every rank fails.
  Window(Service& service, collective::Team& parent, const Contribution& own);
  Window(const Window&) = delete;
  // Collective. Nothing may be done with the window afterwards.
  void close();

  collective::Team& team() { return *team_; }
  int size() const { return team_->size(); }
  // The parts of the ranks that share memory with this one, in their order.
  std::span<const Target> near_targets() const { return near_; }
  // The quick way to one of those. It finds all if their ranks are consecutive.
  const Target* near_target(int rank) const {
    const std::size_t index = static_cast<unsigned>(rank) - static_cast<unsigned>(first_near_rank_);
    return index < consecutive_near_ranks_ ? &near_[index] : nullptr;
  }
  // It stays in place.
  const Target& target(int rank) { return near_target(rank) ? *near_target(rank) : find_target(rank); }
  const Target& described_target(int rank) {
    const Target& found = target(rank);
    return found.is_described.load(std::memory_order_acquire) ? found : describe(rank);
  }
  // Only if the memory is `attached`.
  Exposure& exposure() { return *exposure_; }

  // The place is not empty, and the other buffers are at least as large.
  AccessPtr put(const Target& target, const Place& place, const Buffer& data) {
    if (!target.is_mapped) return client_->put(target, place, data.part(0, place.data.size));
    datatype::copy(data.part(0, place.data.size), at_hand(target, place));
    return nullptr;
  }
  AccessPtr get(const Target& target, const Place& place, const Buffer& space) {
    if (!target.is_mapped) return client_->get(target, place, space);
    datatype::copy(at_hand(target, place), space);
    return nullptr;
  }
  // `before` is empty if the old values are not wanted.
  AccessPtr accumulate(const Target& target, const Place& place, const Accumulate& accumulate, const Buffer& operand,
                       const Buffer& before) {
    if (before.size > 0) poll_now_and_then();
    if (!target.is_mapped) return client_->accumulate(target, place, accumulate, operand, before);
    apply(engine_.node(), *target.control, accumulate, at_hand(target, place), 0, place.data.size, operand, before);
    return nullptr;
  }

  // For one part or, if that is null, for all. After the first the origin's buffers are free again, and after the
  // second the targets have changed too.
  void finish_here(const Target* target) {
    if (client_ && !(target && target->is_mapped)) client_->finish_here(target);
    poll_now_and_then();
  }
  void finish_there(const Target* target) {
    if (client_ && !(target && target->is_mapped)) client_->finish_there(target);
    synchronize();
  }
  // Orders this rank's loads and stores.
  void synchronize() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    poll_now_and_then();
  }

  // For every call that a program may repeat in order to wait, since every wait must move all traffic along. Threads
  // may lose each other's counts, which only delays a poll.
  void poll_now_and_then() const {
    const std::uint8_t calls = calls_.load(std::memory_order_relaxed) + 1;
    calls_.store(calls, std::memory_order_relaxed);
    if (calls % 32 == 0) [[unlikely]]
      engine_.poll(team_->context());
  }

  void lock(const Target& target, LockMode mode);
  // Finishes the accesses to the part first.
  void unlock(const Target& target, LockMode mode);

 private:
  class Builder;

  Buffer at_hand(const Target& target, const Place& place) const {
    return target.is_opaque ? examine(place) : place.data;
  }
  Buffer examine(Place place) const;
  Target& find_target(int rank);
  const Target& describe(int rank);
  std::uint64_t name() const { return team_->context().value; }
  void or_abandon(const std::function<void()>& step);
  void abandon();
  void discard_parts();
  void deregister();
  void give_memory_back();
  void free_block();

  Service& service_;
  messaging::Engine& engine_;
  mutable std::atomic<std::uint8_t> calls_ = 0;
  bool has_far_origins_ = false, has_registered_block_ = false;
  int first_near_rank_ = 0;
  std::size_t consecutive_near_ranks_ = 0;
  std::vector<Target> near_;
  std::mutex mutex_;  // guards `far_`, and the writing of descriptions
  std::unordered_map<int, Target> far_;
  std::optional<collective::Team> team_;
  // Both are null if every part is mapped by every rank, unless the memory is attached.
  std::unique_ptr<Client> client_;
  std::unique_ptr<Exposure> exposure_;
  transport::Lease lease_;            // of this rank's part, if the network card serves it
  std::byte* stable_part_ = nullptr;  // its start, if the transports were told that it keeps its pages
  // The first of the ranks that share memory owns one block for them all.
  memory::Offset block_ = 0;
  std::int64_t block_size_ = 0;
  memory::Arena::Mapping mapping_;  // of a very large block
  std::span<Control> controls_;     // at the start of the block
  struct {
    memory::Offset first = 0;
    std::int64_t size = 0;
  } parts_;  // the rest of it
};

}  // namespace weft::remote
