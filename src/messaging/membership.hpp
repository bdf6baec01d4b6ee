// The processes that share a context, and what has gone wrong among them.
#pragma once

#include "messaging/failures.hpp"

namespace weft::messaging {

// Safe for threads.
class Membership {
 public:
  // `remote` is the other group of an intercommunicator.
  Membership(Failures& failures, Context context, PeerList members, PeerList remote);
  Membership(const Membership&) = delete;
  ~Membership();

  // For the communicator that this belongs to. The function is called as soon as there is trouble, and must not wait.
  void watch(std::function<void()> on_trouble);

  // Whether it is revoked or a member has failed. Neither ever ends.
  bool is_troubled() const { return is_troubled_.load(std::memory_order_relaxed); }
  bool is_revoked() const { return is_revoked_.load(std::memory_order_relaxed); }

  // The peers of both groups that have failed, in the order in which that was learnt.
  std::vector<int> failed() const;
  // For that many of the first. Returns how many are acknowledged now.
  int acknowledge(int count);
  // A partner whose failure has not been acknowledged.
  std::optional<int> unacknowledged_partner() const;

  // Why a wait that may depend on any member must end, if it must. `awaited` is the peer that it lacks, if that is
  // known. Another member may have done its part before it failed, so that counts only after a while.
  std::optional<Error> obstacle(int awaited) const;
  // Once a collective has been left unfinished, no later one can keep in step.
  void give_up() { has_given_up_ = true; }
  void require_fit_for_collectives() const;
  Error error_for(int failed_peer) const;
  static Error error_of_revocation() { return {ErrorClass::revoked, "the communicator has been revoked"}; }

  const Context context;
  const PeerList members, remote;

 private:
  friend class Failures;

  // These need the mutex.
  void consider(int failed_peer);
  void revoke();
  void note_trouble();

  Failures& failures_;
  std::atomic<bool> is_troubled_ = false, is_revoked_ = false, has_given_up_ = false;
  std::vector<int> failed_;
  int acknowledged_ = 0;
  std::function<void()> on_trouble_;
};

}  // namespace weft::messaging
