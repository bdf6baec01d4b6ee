// Advances the nonblocking operations of one lane, so that a round of progress costs little however many there are.
//
// Operations that must keep their order share a queue, of which only the first can move. The engine sees one activity.
// Nothing says which queue a message or a post has freed. So among many queues, a round looks at those that the program
// has asked about, at the neighbours of the last one that moved, and at a share of the rest that grows with the time
// since the last round. Each is looked at about every 100 ms at least, even if the rank mostly sleeps.
#pragma once

#include <chrono>
#include <vector>

#include "messaging/engine.hpp"

namespace weft::collective {

// Safe for threads.
class Scheduler final : messaging::Activity {
 public:
  class Job : protected messaging::Activity {
   protected:
    ~Job() = default;

   private:
    friend class Scheduler;

    // Called after `advance` has finished. Only this may tell the owner, which may then destroy the job and its queue.
    virtual void retire() = 0;

    Job* next_ = nullptr;
  };

  // All of it is the scheduler's, under its lock. A queue is in the ring exactly while it has jobs.
  class Queue {
    friend class Scheduler;

    Job *first_ = nullptr, *last_ = nullptr;
    Queue *next_ = nullptr, *previous_ = nullptr;
    bool is_urgent_ = false;
  };

  // `context` names the lane, and is on the same one in every call.
  void start(Job& job, Queue& queue, messaging::Engine& engine, messaging::Context context);
  // A hint that the next round should look at the queue.
  void urge(Queue& queue) {
    if (size_.load(std::memory_order_relaxed) > few) [[unlikely]]
      add_urgent(queue);
  }

 private:
  using Clock = std::chrono::steady_clock;
  // Up to this many queues, each round looks at all.
  static constexpr std::int64_t few = 32;

  void add_urgent(Queue& queue);
  void link(Queue& queue);
  void unlink(Queue& queue);
  bool visit(Queue& queue);
  bool visit_neighbours();
  bool visit_in_turn(std::int64_t count);
  Outcome advance() override;
  bool is_shared_work() const override { return true; }

  Lock lock_{true};
  bool is_in_engine_ = false;
  std::atomic<std::int64_t> size_ = 0;  // of the ring, in which queues lie in the order of their coming
  Queue *oldest_ = nullptr, *next_in_turn_ = nullptr, *last_moved_ = nullptr;
  std::vector<Queue*> urgent_;
  Clock::time_point last_round_;
};

}  // namespace weft::collective
