// The shared memory through which a team's ranks on one node run collectives.
//
// A collective is a sequence of steps, which all members count alike. In a step a member may post once, and may read
// the others' posts. Every word has a single writer. Steps have 64 bits, and so never wrap.
//
// A member has `depth` slots, and step s uses slot s % depth. It writes a slot only once every member has finished step
// s - depth. Large posts take turns with four blocks of staging memory in the same way. A release of the slot's step
// publishes both. A member reads a post only after an acquire has shown that step there, and before it releases a
// `finished` of that step or a later one.
//
// A team's first board is shallow, since many teams do little. A busy one moves to a deep board, on which a member that
// needs nothing from the others, such as the root of small broadcasts, runs far ahead of them.
#pragma once

#include <cassert>

#include "base/prefetch.hpp"
#include "diagnosis/need.hpp"
#include "messaging/peer_list.hpp"
#include "transport/shm/bulk_writer.hpp"
#include "transport/shm/node.hpp"

namespace weft::collective {

// What a post, the entry of one member in one step, is for. Members compare it, so that ranks in different calls get an
// error instead of each other's bytes.
struct Purpose {
  enum class Kind : std::uint8_t {
    barrier,
    broadcast,
    reduce,
    allreduce,
    reduce_scatter,
    scan,
    allgather,
    alltoall,
    broadcast_by_message
  };

  Purpose() = default;
  Purpose(Kind kind, int root = 0, std::int64_t size = 0) : kind(kind), root(root), size(size) {}
  // Whether this, as it was posted, is `own` in a call of that kind.
  bool is(const Purpose& own, diagnosis::Collective in) const {
    return kind == own.kind && call == in && root == own.root && size == own.size;
  }

  Kind kind;
  diagnosis::Collective call{};  // of which this is a step; set when it is posted
  std::uint16_t dissenter = 0;   // in a tree, a member below with another purpose; else 1 if the run is spoiled
  std::int32_t root;
  std::int64_t size;
};

class Board {
 public:
  using Step = std::uint64_t;
  static constexpr Step shallow = 4, deep = 64;

  // One member makes the memory, and all of them attach to it.
  static memory::Offset create(memory::Arena& arena, int size, Step depth);
  Board(transport::shm::Node& node, memory::Offset offset, Step depth, const messaging::PeerList& peers, int rank);
  Board(const Board&) = delete;
  // The last member to leave frees the memory.
  ~Board();

  Step next_step() { return ++last_step_; }

  bool is_outgrown() const { return depth_ == shallow && last_step_ >= deep; }

  // A member that is far ahead waits for room for many posts, since each look takes a cache line from a slower one.
  bool has_room(Step step, std::int64_t length) {
    const Step lead = lead_for(length);
    return step <= all_finished_ + lead ||
           have_all_finished(step - (lead == deep && !node_.is_oversubscribed() ? deep / 2 : lead));
  }
  // The member that `has_room` last found behind.
  int laggard() const { return laggard_; }
  // Where to write the `length` bytes of the post, once there is room.
  std::byte* stage(Step step, std::int64_t length) {
    Slot& own = slot(rank_, step);
    assert(may_write(step) && step <= all_finished_ + lead_for(length));
    return length <= inline_size ? own.payload.data() : stage_outside(own, step, length);
  }
  void fill(std::byte* staged, const datatype::Buffer& data, std::int64_t position, std::int64_t length) {
    writer_.pack(data, position, length, staged);
  }
  transport::shm::BulkWriter& writer() { return writer_; }
  void post(Step step, const Purpose& purpose, diagnosis::Collective call) {
    Slot& own = slot(rank_, step);
    assert(may_write(step));
    own.purpose = purpose;
    own.purpose.call = call;
    own.step.store(step, std::memory_order_release);
    if (depth_ == deep) prefetch_for_write(&slot(rank_, step + 2));
    wake_members();
  }

  bool has_posted(int member, Step step) const {
    return slot(member, step).step.load(std::memory_order_acquire) == step;
  }
  // For a member that may be far ahead.
  void prefetch_after(int member, Step step) const {
    if (depth_ == deep) __builtin_prefetch(&slot(member, step + 1));
  }
  const Purpose& purpose(int member, Step step) const { return slot(member, step).purpose; }
  // `length` is the one that the member staged.
  const std::byte* payload(int member, Step step, std::int64_t length) const {
    const Slot& posted = slot(member, step);
    assert(has_posted(member, step) && members_[rank_].finished < step);
    return length <= inline_size ? posted.payload.data() : node_.arena().at(posted.outside);
  }

  // A member posts only after it has finished all steps but the last, so posts from everyone spare a look at
  // `finished`.
  void note_all_posted(Step step) { all_finished_ = std::max(all_finished_ + 2, step) - 2; }
  // This member will read nothing more of `step` or of earlier ones.
  void finish(Step step) {
    assert(members_[rank_].finished < step && step <= last_step_);
    members_[rank_].finished.store(step, std::memory_order_release);
    wake_members();
  }

  bool is_idle() { return all_finished_ == last_step_ || have_all_finished(last_step_); }
  std::int64_t staging_size() const { return staging_size_; }
  // Only while idle.
  void free_staging() {
    assert(all_finished_ >= last_step_);
    free_staging(members_[rank_]);
    staging_size_ = 0;
  }

  // This member's in the tree of a wide team, in rank order. Each stands for the run of ranks up to the next.
  std::vector<int> children;
  // The last step of a broadcast from this member, in which no other should have posted. Zero once that is checked.
  Step unchecked_broadcast = 0;

 private:
  static constexpr std::int64_t inline_size = 40, largest_small_post = 512;

  struct alignas(memory::cache_line) Slot {
    std::atomic<Step> step;
    Purpose purpose;
    union {
      std::array<std::byte, inline_size> payload;
      memory::Offset outside;
    };
  };

  // The slots follow the members.
  struct alignas(memory::line_pair) Member {
    std::atomic<Step> finished;
    // The blocks for posts that fit no slot, and the logarithms of their sizes. On a deep board, the last has a part
    // for each slot's small posts.
    std::array<memory::Offset, shallow + 1> staging;
    std::array<std::uint8_t, shallow + 1> staging_bits;
    std::atomic<int> departures;  // of all members; only the first member's is used
  };

  Slot& slot(int member, Step step) const { return slots_[member * depth_ + (step & (depth_ - 1))]; }
  Step lead_for(std::int64_t length) const { return length <= largest_small_post ? depth_ : shallow; }
  static std::size_t size_for(int members, Step depth) { return members * (sizeof(Member) + depth * sizeof(Slot)); }
  bool may_write(Step step) const {
    return slot(rank_, step).step < step && step <= last_step_ && step <= all_finished_ + depth_;
  }
  bool have_all_finished(Step step);
  std::byte* stage_outside(Slot& own, Step step, std::int64_t length);
  void free_staging(Member& member);
  void wake_members() const {
    if (node_.has_sleepers()) ring_doorbells();
  }
  void ring_doorbells() const;

  transport::shm::Node& node_;
  const memory::Offset offset_;
  const Step depth_;
  Member* const members_;
  Slot* const slots_;
  const messaging::PeerList local_ranks_;
  const int rank_;
  Step last_step_ = 0, all_finished_ = 0;
  int laggard_ = 0;
  std::int64_t staging_size_ = 0;
  transport::shm::BulkWriter writer_;
};

}  // namespace weft::collective
