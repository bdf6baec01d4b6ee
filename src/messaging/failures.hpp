// The peers that have failed and the contexts that have been revoked, as far as this process knows.
//
// A peer counts as failed only once it is gone for certain: the launcher has seen its end, or its socket has closed. A
// peer that the network merely cannot reach is a suspect, and ends the job unless the launcher soon says that it is
// gone.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "bootstrap/failure_log.hpp"
#include "messaging/context.hpp"
#include "messaging/peer_list.hpp"
#include "transport/endpoint.hpp"

namespace weft::messaging {

class Membership;

// Safe for threads.
class Failures {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Failures(const bootstrap::FailureLog* log) : log_(log) {}

  // Whether the job goes on when a rank fails.
  bool are_tolerated() const { return log_ != nullptr; }
  bool has(int peer) const { return count_.load(std::memory_order_relaxed) > 0 && look_up(peer); }
  // In the order in which they were added.
  std::vector<int> peers() const;

  // For what an endpoint says of a peer. It is an error unless failures are tolerated.
  void take_report(const transport::Completion& report);
  bool has_news() const { return log_ && (log_->size() != read_ || has_reports_); }
  // The peers that should be added. Fails if a suspect has been one for too long.
  std::vector<int> take_news();
  // These two return whether it is news.
  bool add(int peer);
  bool revoke(Context context);

  // Calls `visit` with the membership of the communicator that has the context. Returns whether there is one.
  bool visit_communicator(Context context, const std::function<void(const Membership&)>& visit) const;

 private:
  friend class Membership;

  struct Suspicion {
    Clock::time_point deadline;
    std::string cause;
  };

  bool look_up(int peer) const;

  const bootstrap::FailureLog* const log_;
  std::atomic<int> count_ = 0, read_ = 0;  // of `peers_`, and of the log
  std::atomic<bool> has_reports_ = false;

  mutable std::mutex mutex_;  // guards the rest, and the memberships
  std::vector<int> peers_, ended_;
  std::unordered_map<int, Clock::time_point> noticed_;  // for each of `peers_`
  std::map<int, Suspicion> suspects_;
  std::unordered_set<std::uint64_t> revoked_;
  std::unordered_multimap<std::uint64_t, Membership*> memberships_;  // by context
};

}  // namespace weft::messaging
