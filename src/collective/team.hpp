// The ranks that run collectives together, one collective at a time, and the means by which a collective waits.
#pragma once

#include <cfenv>
#include <functional>
#include <optional>

#include "base/error.hpp"
#include "collective/board/board.hpp"
#include "collective/node_map.hpp"
#include "collective/scheduler.hpp"
#include "collective/task.hpp"
#include "messaging/engine.hpp"
#include "messaging/membership.hpp"

namespace weft::collective {

using datatype::Buffer;
using diagnosis::Collective;
using diagnosis::Signature;

// What all the teams of a process share.
struct Resources {
  explicit Resources(messaging::Engine& engine) : engine(engine) {}

  Scheduler& scheduler(messaging::Context context) { return schedulers[context.lane()]; }

  messaging::Engine& engine;
  std::array<Scheduler, transport::lane_count> schedulers;
  NodeMaps node_maps;
  std::atomic<std::int64_t> staging_size = 0;  // of all boards
};

class Team;

// One run of a collective. A blocking run waits in place, and so never suspends.
struct Run {
  Run(bool is_blocking, const Team& team, std::uint64_t number, const Signature& signature)
      : is_blocking(is_blocking), team(&team), number(number), signature(&signature) {}

  void await(int peer) { std::atomic_ref(awaited).store(peer, std::memory_order_relaxed); }

  bool is_blocking;
  // It has met a message of another collective, so what it has received means nothing, or it has been interrupted. It
  // ends with its failure at once.
  bool is_astray = false;
  // Some ranks disagree on the size. The run goes on, and its messages and broadcasts tell the others.
  bool is_spoiled = false;
  int awaited = messaging::any;  // the peer that it last found missing
  const Team* team;              // the whole, of which a Call may have a part
  std::uint64_t number;
  const Signature* signature;

  // An error after which the run must still do its part, for the other ranks' sake.
  std::optional<Error> failure;

  // While it is suspended: where, and for what.
  std::coroutine_handle<> waiter;
  bool (*is_ready)(void* condition) = nullptr;
  void* condition = nullptr;
};

void explain(Run& run, diagnosis::Needs& needs);
[[noreturn]] void rethrow_failure(const Run& run);

// How a team's members lie on the nodes.
enum class Shape {
  alone,
  one_node,
  one_per_node,  // no two share memory
  hierarchical,  // anything else
};

// The first argument of every algorithm: the run, and the team or the part of it among which the algorithm works.
struct Call {
  Run& run;
  Team& team;

  // co_await it to go on once `condition()` is true. A member's failure, or a revocation, ends the run instead.
  template <class Condition>
  auto until(Condition condition) const;
  // The same for a condition that looks for those by itself, or that they cannot keep from coming true.
  template <class Condition>
  auto until_regardless(Condition condition) const;
  Call on_node() const;
  Call along_rail() const;

  // Leads the run astray if a failure or a revocation stands in the way of its wait. Returns whether it is astray.
  [[gnu::cold]] bool is_interrupted() const;

  void fail_later(ErrorClass error_class, const std::string& message) const {
    if (!run.failure) run.failure.emplace(error_class, message);
  }
};

class Team {
 public:
  static constexpr int most_in_flight = 8;

  // `remote` is the other group of an intercommunicator. Teams that share a context must differ in `tag`.
  Team(Resources& resources, messaging::Context context, messaging::Traffic traffic, std::int64_t tag,
       const PeerList& members, int rank, const PeerList& remote = {});
  // A team that shares the fate of another.
  Team(const Team& other, messaging::Traffic traffic, std::int64_t tag, PeerList members, int rank,
       PeerList remote = {});
  ~Team();

  // A team of the same ranks whose collectives need not keep in order with any others, as a persistent collective
  // needs. All ranks must make theirs in the same order.
  std::unique_ptr<Team> make_persistent_team();
  // The team for the next nonblocking collective. A few take turns, so that as many collectives are in flight at once.
  // Programs rely on their passing blocking ones, as they do in MPICH.
  Team& next_nonblocking_team();

  int rank() const { return rank_; }
  int size() const { return members_.size(); }
  bool is_inter() const { return remote_.size() > 0; }
  const PeerList& members() const { return members_; }
  // The member so many ranks further on, round the team. The distance may be negative.
  int peer_at(int distance) const { return members_[(rank_ + distance + size()) % size()]; }
  // Those with whom data is exchanged.
  const PeerList& partners() const { return is_inter() ? remote_ : members_; }

  Shape shape() { return shape_ ? *shape_ : shape_.emplace(find_shape()); }
  const NodeMap& node_map();
  NodeMaps& node_maps() const { return resources_.node_maps; }
  // The parts of a hierarchical team: this node's members, and a rail. That has the member of each node that has this
  // rank's place in its own, so every node must have that many. The first members, the leaders, are always one.
  Team& node_team() const { return *node_team_; }
  Team& rail_team();

  messaging::Engine& engine() const { return resources_.engine; }
  messaging::Lane& lane() const { return lane_; }
  messaging::Context context() const { return context_; }
  const std::shared_ptr<messaging::Membership>& membership() const { return membership_; }
  messaging::Traffic traffic() const { return traffic_; }
  // The team of a context's blocking or nonblocking collectives needs no tag, so its messages carry the signature.
  bool signs_messages() const {
    return traffic_ == messaging::Traffic::collective || traffic_ == messaging::Traffic::nonblocking;
  }
  messaging::Envelope envelope_from(int peer, int signature) const {
    return {envelope_context_, peer, signs_messages() ? signature : static_cast<int>(tag_ & INT_MAX)};
  }
  // For messages to the user.
  int rank_of(int peer) const { return members_.rank_of(peer).value_or(remote_.rank_of(peer).value_or(peer)); }

  // Runs `algorithm(call)`, which returns a Task, after all earlier collectives and to its end.
  template <class Algorithm>
  void run(Algorithm&& algorithm, const Signature& signature = {}) {
    Run run(true, *this, turns_taken_++, signature);
    signatures_[run.number % 2] = signature;
    const Turn turn(*this, run.number);
    if (!turn.has_come()) engine().wait(context_, [&] { return turn.has_come(); });
    if (membership_->is_troubled()) [[unlikely]]
      membership_->require_fit_for_collectives();
    complete(algorithm(Call{run, *this}));
    complete(settle(Call{run, *this}));
    if (run.failure) rethrow_failure(run);
  }

  // For a wait outside any collective that may depend on any member. It fails if one has.
  void wait(auto done, auto explain) const {
    std::optional<Error> obstacle;
    engine().wait(
        context_,
        [&] { return done() || (membership_->is_troubled() && (obstacle = membership_->obstacle(messaging::any))); },
        explain);
    if (obstacle) throw Error(*obstacle);
  }

  std::unique_ptr<Board> board;            // made by the first collective that needs it
  std::vector<const std::byte*> operands;  // scratch space for reductions

 private:
  friend class Background;
  friend struct Call;
  friend void explain(Run& run, diagnosis::Needs& needs);

  class Turn {
   public:
    Turn(Team& team, std::uint64_t number) : team_(team), number_(number) {}
    Turn(const Turn&) = delete;
    ~Turn() { team_.turns_ended_.store(number_ + 1, std::memory_order_release); }
    bool has_come() const { return team_.turns_ended_.load(std::memory_order_acquire) == number_; }

   private:
    Team& team_;
    std::uint64_t number_;
  };

  Team(Resources& resources, std::shared_ptr<messaging::Membership> membership, messaging::Traffic traffic,
       std::int64_t tag, PeerList members, int rank, PeerList remote);

  static void complete(const Task& task) {
    task.start();
    task.rethrow();
  }
  Scheduler& scheduler() const { return resources_.scheduler(context_); }
  Shape find_shape();
  Task settle(Call call) {
    Team& owner = node_team_ ? *node_team_ : *this;
    return owner.board && owner.board->staging_size() != owner.staging_size_ ? owner.account_for_staging(call) : Task();
  }
  Task account_for_staging(Call call);

  Resources& resources_;
  const std::shared_ptr<messaging::Membership> membership_;
  messaging::Lane& lane_;
  const messaging::Context context_;
  const messaging::Traffic traffic_;
  const std::int64_t tag_;
  const std::uint64_t envelope_context_;
  const int rank_;
  const PeerList members_, remote_;
  std::optional<Shape> shape_;
  std::shared_ptr<const NodeMap> node_map_;
  std::unique_ptr<Team> node_team_, rail_team_;
  std::vector<std::unique_ptr<Team>> nonblocking_teams_;
  std::uint64_t nonblocking_runs_ = 0;
  std::int64_t last_persistent_tag_ = INT_MAX - 2;  // so that every test outgrows a message's tag
  Scheduler::Queue background_runs_;
  std::int64_t staging_size_ = 0;
  std::array<Signature, 2> signatures_;  // of the last two blocking runs
  std::uint64_t turns_taken_ = 0;
  std::atomic<std::uint64_t> turns_ended_ = 0;
};

inline Call Call::on_node() const { return {run, team.node_team()}; }
inline Call Call::along_rail() const { return {run, team.rail_team()}; }

template <class Condition>
auto Call::until_regardless(Condition condition) const {
  struct Awaiter {
    Call call;
    Condition condition;

    [[gnu::always_inline]] bool await_ready() { return condition() || (call.run.is_blocking && (wait(), true)); }
    void wait() {
      call.team.engine().wait(call.team.context(), std::ref(condition),
                              [this](diagnosis::Needs& needs) { explain(call.run, needs); });
    }
    void await_suspend(std::coroutine_handle<> waiter) {
      call.run.waiter = waiter;
      call.run.condition = &condition;
      call.run.is_ready = [](void* erased) { return (*static_cast<Condition*>(erased))(); };
    }
    void await_resume() const {
      if (call.run.is_astray) rethrow_failure(call.run);
    }
    // For a blocking run that is no coroutine.
    void block() {
      wait();
      await_resume();
    }
  };
  return Awaiter{*this, condition};
}

template <class Condition>
auto Call::until(Condition condition) const {
  return until_regardless([call = *this, condition]() mutable {
    return condition() || (call.team.membership()->is_troubled() && call.is_interrupted());
  });
}

// A collective that runs while its caller does other things. It may be started again when it is done.
class Background : Scheduler::Job {
 public:
  // Which may advance it. The program's own functions must not run on the progress thread unless it allows threads.
  enum class Threads { any, programs };

  Background(Team& team, std::function<Task(Call)> algorithm, Threads threads, const Signature& signature = {})
      : team_(team), algorithm_(std::move(algorithm)), threads_(threads), signature_(signature) {}
  virtual ~Background() = default;

  void start();
  bool is_done() const {
    if (is_done_.load(std::memory_order_acquire)) return true;
    team_.scheduler().urge(team_.background_runs_);
    return false;
  }
  // Throws what the last run failed with, if anything.
  void rethrow() const;
  void explain(diagnosis::Needs& needs) const { collective::explain(run_, needs); }

 private:
  Task take_turn();
  Outcome advance() override;
  void retire() override { is_done_.store(true, std::memory_order_release); }

  Team& team_;
  const std::function<Task(Call)> algorithm_;
  const Threads threads_;
  femode_t arithmetic_{};  // the rounding and the treatment of tiny numbers that the program had at the start
  const Signature signature_;
  mutable Run run_{false, team_, 0, signature_};
  Task task_;
  std::atomic<bool> is_done_ = true;
};

}  // namespace weft::collective
