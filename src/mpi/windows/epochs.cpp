#include "mpi/windows/epochs.hpp"

#include "collective/collectives.hpp"

namespace weft::mpi {
namespace {

using remote::LockMode;
using remote::Target;

constexpr std::array opening_calls{"", "MPI_Win_start", "MPI_Win_lock", "MPI_Win_lock_all"};

// An access that its target refused must not keep an epoch from ending, or other ranks would wait for ever.
class LateFailure {
 public:
  template <class Step>
  void attempt(Step step) try {
    step();
  } catch (const Error&) {
    if (!first_) first_ = std::current_exception();
  }
  void rethrow() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::exception_ptr first_;
};

template <class Message>
bool drop_done(std::list<Message>& messages) {
  while (!messages.empty() && messages.front().is_done()) messages.pop_front();
  return messages.empty();
}

// Either way no receive is left.
void receive_signals(const collective::Team& team, std::list<messaging::Receive>& signals, auto done,
                     auto explain) try {
  team.wait(done, explain);
} catch (const Error&) {
  for (messaging::Receive& signal : signals) team.lane().cancel(signal);
  team.engine().wait(team.context(), [&] { return drop_done(signals); });
  throw;
}

void explain_signals(const collective::Team& team, const std::list<messaging::Receive>& signals,
                     diagnosis::Needs& needs) {
  for (const messaging::Receive& signal : signals)
    if (!signal.is_done())
      needs.add({diagnosis::Need::Kind::epoch, team.context().value, team.members()[signal.pattern().source()]});
}

}  // namespace

void Epochs::open(const Target& target) {
  const std::lock_guard lock(mutex_);
  if (target.state != State::closed) return;
  if (access_ != AccessEpoch::lock_all && (access_ != AccessEpoch::none || !is_fenced_))
    fail(ErrorClass::rma_sync, "no epoch is open for rank {}: lock it, or call MPI_Win_fence or MPI_Win_start",
         target.rank);
  opened_.push_back(target.rank);
  if (access_ == AccessEpoch::lock_all && checks_all_) return open_locked(target, LockMode::shared);
  target.state.store(State::open, std::memory_order_release);
}

void Epochs::open_locked(const Target& target, LockMode mode) {
  memory_.lock(target, mode);
  target.state.store(mode == LockMode::shared ? State::locked_shared : State::locked_exclusive,
                     std::memory_order_release);
}

void Epochs::close(const Target& target) {
  const State state = target.state.load(std::memory_order_relaxed);
  target.state.store(State::closed, std::memory_order_relaxed);
  if (state == State::open) return memory_.finish_there(&target);
  memory_.unlock(target, state == State::locked_shared ? LockMode::shared : LockMode::exclusive);
}

void Epochs::close_opened() {
  LateFailure failure;
  failure.attempt([&] { memory_.finish_there(nullptr); });
  for (const int rank : opened_) {
    const Target& target = memory_.target(rank);
    if (target.state == State::locked_shared) failure.attempt([&] { close(target); });
    target.state.store(State::closed, std::memory_order_relaxed);
  }
  opened_.clear();
  access_ = AccessEpoch::none;
  failure.rethrow();
}

// A fence that was followed by no access has opened nothing.
void Epochs::begin(AccessEpoch access) {
  require(AccessEpoch::none);
  if (!opened_.empty()) fail(ErrorClass::rma_sync, "accesses since the last MPI_Win_fence need another to end them");
  is_fenced_ = false;
  access_ = access;
}

void Epochs::require(AccessEpoch access) const {
  if (access_ == access) return;
  if (access == AccessEpoch::none)
    fail(ErrorClass::rma_sync, "the epoch that {} began has not ended",
         opening_calls[static_cast<int>(access_.load())]);
  fail(ErrorClass::rma_sync, "{} has not been called", opening_calls[static_cast<int>(access)]);
}

void Epochs::fail_not_locked(const Target* target) {
  fail(ErrorClass::rma_sync, "{} is not locked", target ? text("rank {}", target->rank) : "the window");
}

void Epochs::require_all_closed() {
  const std::lock_guard lock(mutex_);
  require(AccessEpoch::none);
  if (is_exposed_) fail(ErrorClass::rma_sync, "the epoch that MPI_Win_post began has not ended");
  const collective::Team& team = memory_.team();
  team.engine().wait(team.context(), [this] { return drop_done(signals_); });
}

void Epochs::fence(bool opens_another) {
  require_all_closed();
  const std::lock_guard lock(mutex_);
  LateFailure failure;
  failure.attempt([this] { close_opened(); });
  is_fenced_ = opens_another;
  memory_.team().run(collective::barrier);
  failure.rethrow();
}

// The wait is outside the mutex, since another thread may have to unlock another target first.
void Epochs::lock(const Target& target, LockMode mode, bool checks) {
  {
    const std::lock_guard lock(mutex_);
    if (access_ != AccessEpoch::lock) begin(AccessEpoch::lock);
    if (target.state != State::closed) fail(ErrorClass::rma_sync, "rank {} is locked already", target.rank);
    target.state.store(State::open, std::memory_order_release);
    ++locks_;
  }
  try {
    if (checks) open_locked(target, mode);
  } catch (const Error&) {
    unlock(target);
    throw;
  }
}

void Epochs::unlock(const Target& target) {
  if (access_ != AccessEpoch::lock) fail_not_locked(&target);
  require_passive(&target);
  LateFailure failure;
  failure.attempt([&] { close(target); });
  const std::lock_guard lock(mutex_);
  if (--locks_ == 0) access_ = AccessEpoch::none;
  failure.rethrow();
}

// Mapped parts are locked at once, since loads and stores give no later chance.
void Epochs::lock_all(bool checks) {
  {
    const std::lock_guard lock(mutex_);
    begin(AccessEpoch::lock_all);
    checks_all_ = checks;
  }
  for (const Target& target : memory_.near_targets())
    if (target.is_mapped) open(target);
}

void Epochs::unlock_all() {
  const std::lock_guard lock(mutex_);
  require(AccessEpoch::lock_all);
  close_opened();
}

std::vector<int> Epochs::ranks_of(const messaging::PeerList& peers) const {
  std::vector<int> ranks(peers.size());
  for (int i = 0; i < peers.size(); ++i) {
    const auto rank = memory_.team().members().rank_of(peers[i]);
    if (!rank) fail(ErrorClass::group, "rank {} of the group is not in the window", i);
    ranks[i] = *rank;
  }
  return ranks;
}

void Epochs::send(Signal signal, const std::vector<int>& ranks) {
  const collective::Team& team = memory_.team();
  const messaging::Envelope envelope(team.context().value, team.rank(), signal);
  drop_done(signals_);
  for (const int rank : ranks)
    if (const int peer = team.members()[rank]; !team.lane().try_send(peer, envelope, {}))
      team.lane().start(signals_.emplace_back(peer, envelope, datatype::Buffer()));
}

std::list<messaging::Receive> Epochs::expect(Signal signal, const std::vector<int>& ranks) {
  const collective::Team& team = memory_.team();
  std::list<messaging::Receive> receives;
  for (const int rank : ranks)
    team.lane().start(
        receives.emplace_back(messaging::Envelope(team.context().value, rank, signal), datatype::Buffer()));
  return receives;
}

void Epochs::post(const messaging::PeerList& origins, bool checks) {
  const std::vector<int> ranks = ranks_of(origins);
  const std::lock_guard lock(mutex_);
  if (is_exposed_) fail(ErrorClass::rma_sync, "the epoch that an earlier MPI_Win_post began has not ended");
  is_exposed_ = true;
  completions_ = expect(completed, ranks);
  if (checks) send(posted, ranks);
}

void Epochs::start(const messaging::PeerList& targets, bool checks) {
  std::vector<int> ranks = ranks_of(targets);
  std::unique_lock lock(mutex_);
  begin(AccessEpoch::start);
  for (const int rank : ranks) memory_.target(rank).state.store(State::open, std::memory_order_relaxed);
  opened_ = std::move(ranks);
  if (!checks) return;
  std::list<messaging::Receive> posts = expect(posted, opened_);
  lock.unlock();
  receive_signals(
      memory_.team(), posts, [&] { return drop_done(posts); },
      [&](diagnosis::Needs& needs) { explain_signals(memory_.team(), posts, needs); });
}

void Epochs::complete() {
  const std::lock_guard lock(mutex_);
  require(AccessEpoch::start);
  const std::vector<int> targets = opened_;
  LateFailure failure;
  failure.attempt([this] { close_opened(); });
  send(completed, targets);
  // The targets may not have to wait for this rank's next call.
  memory_.team().engine().wait(memory_.team().context(), [this] { return drop_done(signals_); });
  failure.rethrow();
}

bool Epochs::end_exposure(bool waits) {
  const auto has_ended = [this] {
    const std::lock_guard lock(mutex_);
    if (!is_exposed_) fail(ErrorClass::rma_sync, "MPI_Win_post has not been called");
    is_exposed_ = !drop_done(completions_);
    return !is_exposed_;
  };
  const collective::Team& team = memory_.team();
  const auto explain = [&](diagnosis::Needs& needs) {
    const std::lock_guard lock(mutex_);
    explain_signals(team, completions_, needs);
  };
  if (waits) {
    receive_signals(team, completions_, has_ended, explain);
    return true;
  }
  team.engine().poll(team.context());
  return has_ended() ||
         (team.membership()->is_troubled() && team.membership()->obstacle(messaging::any) && end_exposure(true));
}

void Epochs::end_after_failure() {
  const collective::Team& team = memory_.team();
  const std::lock_guard lock(mutex_);
  for (messaging::Receive& signal : completions_) team.lane().cancel(signal);
  for (messaging::Send& signal : signals_) team.lane().cancel(signal);
  team.engine().wait(team.context(), [this] { return drop_done(completions_) && drop_done(signals_); });
}

}  // namespace weft::mpi
