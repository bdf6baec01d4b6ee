// Bounds the RPCs that have been sent to a rank and have not run there.
//
// The lane's credit cannot do that, since it returns as soon as a call is queued. So for each pair of ranks the sender
// counts the bytes of all its calls, and waits while they exceed a limit that the receiver raises as it runs them.
//
// A receiver may be unable to run any until the sender has gone on: it may be waiting for it in MPI, or sending calls
// itself. So a sender that waits makes a request, and a receiver that is inside the library but runs nothing grants it
// an overdraft after a pause. One that is computing grants nothing.
//
// The counts have 64 bits and only grow, so their messages may arrive in any order.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

namespace weft::pgas {

// It only keeps the books: the mailbox sends and waits. Safe for threads.
class FlowControl {
 public:
  struct Grant {
    int peer;
    std::int64_t limit;
  };

  explicit FlowControl(int peer_count);

  // The sender's side.
  bool has_room(int peer) const { return accounts_[peer].sent <= accounts_[peer].limit; }
  void count_sent(int peer, std::int64_t size) { accounts_[peer].sent += cost_of(size); }
  void raise_limit(int peer, std::int64_t limit);
  // The count that the limit must reach, unless that has been requested already.
  std::optional<std::int64_t> make_request(int peer);
  // Round a wait for room.
  void begin_stall();
  void end_stall() { --stalled_threads_; }

  // The receiver's side. Only the master persona runs calls. Returns a new limit when one is worth a message.
  std::optional<std::int64_t> count_run(int peer, std::int64_t size) {
    Account& from = accounts_[peer];
    const std::int64_t run = from.run.load(std::memory_order_relaxed) + cost_of(size);
    from.run.store(run, std::memory_order_relaxed);
    if (4 * (run - from.reported) < window_) return std::nullopt;
    from.reported = run;
    return run + window_;
  }
  void note_request(int peer, std::int64_t needed);
  bool has_requests() const { return has_requests_.load(std::memory_order_relaxed); }
  // The answers that are due. Only a thread of the program may ask.
  std::vector<Grant> answer_requests();

 private:
  using Clock = std::chrono::steady_clock;

  struct Account {
    std::atomic<std::int64_t> sent = 0, limit = 0, run = 0;
    std::int64_t requested = 0, reported = 0;
    std::uint64_t granted_in_stall = 0;
  };
  struct Request {
    int peer;
    std::int64_t needed;
    std::int64_t run;         // the peer's count when it last changed,
    Clock::time_point since;  // and when that was
  };

  // About what a queued call takes of the receiver's memory.
  static std::int64_t cost_of(std::int64_t size) { return size + 128; }

  const std::int64_t window_;
  std::vector<Account> accounts_;
  std::atomic<int> stalled_threads_ = 0;
  std::atomic<bool> has_requests_ = false;
  std::mutex mutex_;  // guards the rest, `requested`, `granted_in_stall`, and changes of `limit`
  std::vector<Request> requests_;
  std::uint64_t stalls_ = 0;
};

}  // namespace weft::pgas
