// The ranks that share an arena, and what each shows the others.
#pragma once

#include <sys/types.h>

#include "base/lock.hpp"
#include "bootstrap/launcher.hpp"
#include "memory/arena.hpp"
#include "transport/packet.hpp"
#include "transport/placement.hpp"
#include "transport/shm/doorbell.hpp"
#include "transport/shm/lane_sign.hpp"
#include "transport/shm/rings.hpp"

namespace weft::transport::shm {

struct alignas(memory::line_pair) LocalRank {
  // Peers read this line at every send. It changes only when the rank sleeps.
  Doorbell doorbell;
  pid_t pid;
  ino_t pid_namespace;  // zero if it is not known
  // A number that the rank keeps at this address of its private memory.
  std::uint64_t secret;
  const void* secret_address;

  alignas(memory::cache_line) std::array<std::atomic<memory::Offset>, lane_count> inboxes;
  Rings rings;

  std::array<LaneSign, lane_count> signs;

  // How many one-sided atomic updates the rank is making, and how many one-sided copies by the kernel.
  alignas(memory::cache_line) std::atomic<int> updates_underway;
  std::atomic<int> copies_underway;
};

class Node {
 public:
  // Collective over the job.
  explicit Node(bootstrap::Launcher& launcher);

  memory::Arena& arena() { return arena_; }
  const Placement& placement() const { return placement_; }
  // Random, and the same in all of the job's ranks.
  std::uint64_t job() const { return job_; }
  // Whether messages between a node's ranks go through shared memory. A rank's messages to itself always do.
  bool is_connected() const { return is_connected_; }
  bool reaches(int peer) const { return is_connected_ ? placement_.is_local(peer) : peer == placement_.self(); }

  // These count the node's local ranks.
  int size() const { return size_; }
  int self() const { return self_; }
  LocalRank& local_rank(int index) const { return local_ranks_[index]; }
  bool shares_pids_with(int index) const {
    return local_rank(index).pid_namespace != 0 && local_rank(index).pid_namespace == local_rank(self_).pid_namespace;
  }

  // Whether ranks outnumber the CPUs that they may use, so that a spinning rank keeps another from running.
  bool is_oversubscribed() const { return !shared_->has_a_cpu_each.load(std::memory_order_relaxed); }
  // How many threads of the node have armed a rank's doorbell. Work for many ranks rings none while there are none.
  std::atomic<int>& sleepers() const { return shared_->sleepers; }
  bool has_sleepers() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);  // as in Doorbell::ring
    return sleepers().load(std::memory_order_relaxed) != 0;
  }
  // Null unless the job goes on when a rank fails.
  const bootstrap::FailureLog* failure_log() const { return failure_log_; }
  bool has_failed(int index) const { return failure_log_ && failure_log_->has(placement_.local_ranks()[index]); }
  // Returns once that count of the rank's is zero, or the rank has failed.
  void wait_for_zero(int index, std::atomic<int> LocalRank::*count) const {
    spin_until([&] { return local_rank(index).*count == 0 || has_failed(index); });
  }
  // True for the first rank that asks: the one that tells the user why the job ends.
  bool claim_last_word() { return !shared_->has_failed.exchange(true); }

 private:
  struct alignas(LocalRank) Shared {
    std::atomic<bool> has_a_cpu_each, has_failed;
    std::atomic<int> joined, sleepers;
    std::array<std::atomic<std::uint64_t>, 64> cpus;  // the union of the ranks' affinities
  };

  static Descriptor share_arena(bootstrap::Launcher& launcher, const Placement& placement);
  void count_cpus();

  const bool is_connected_;
  const bootstrap::FailureLog* const failure_log_;
  const Placement placement_;
  memory::Arena arena_;
  int size_, self_;
  std::uint64_t job_, secret_;
  Shared* shared_;
  LocalRank* local_ranks_;
};

}  // namespace weft::transport::shm
