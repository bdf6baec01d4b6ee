#include "collective/team.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/units.hpp"

namespace weft::collective {
namespace {

// Boards keep their staging memory for the next collective, up to this much in a process.
constexpr std::int64_t staging_budget = 32 * MiB;
// Chunks need less than this on one board. Only a very large element takes more, and is not worth keeping it for.
constexpr std::int64_t most_staging_kept = 4 * MiB;

// What a message's tag has no room for of a team's moves its context, as far and as randomly as another job's lies.
std::uint64_t envelope_context_for(messaging::Context context, messaging::Traffic traffic, std::int64_t tag) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::uint64_t rest = traffic == messaging::Traffic::nonblocking ? tag : tag >> 31;
  return context.of(traffic) + messaging::Context::make(rest * golden_ratio, 0).value;
}

}  // namespace

void explain(Run& run, diagnosis::Needs& needs) {
  using Series = diagnosis::Need::Series;
  const Team& team = *run.team;
  needs.add({.kind = diagnosis::Need::Kind::collective,
             .context = team.context().value,
             .peer = std::atomic_ref(run.awaited).load(std::memory_order_relaxed),
             .series = !team.signs_messages()                             ? Series::unnumbered
                       : team.traffic() == messaging::Traffic::collective ? Series::blocking
                                                                          : Series::nonblocking,
             .number = team.traffic() == messaging::Traffic::nonblocking ? run.number * Team::most_in_flight + team.tag_
                                                                         : run.number,
             .signature = *run.signature,
             .previous = run.is_blocking ? team.signatures_[(run.number + 1) % 2] : Signature()});
}

[[gnu::noinline]] void rethrow_failure(const Run& run) { throw Error(*run.failure); }

bool Call::is_interrupted() const {
  if (run.is_astray) return true;
  messaging::Membership& membership = *team.membership();
  const std::optional<Error> obstacle = membership.obstacle(run.awaited);
  if (!obstacle) return false;
  run.failure = obstacle;
  membership.give_up();
  if (team.signs_messages()) team.lane().close(team.envelope_context_);
  return run.is_astray = true;
}

Team::Team(Resources& resources, messaging::Context context, messaging::Traffic traffic, std::int64_t tag,
           PeerList members, int rank, PeerList remote)
    : Team(resources, std::make_shared<messaging::Membership>(resources.engine.failures(), context, members, remote),
           traffic, tag, members, rank, remote) {}

Team::Team(const Team& other, messaging::Traffic traffic, std::int64_t tag, PeerList members, int rank, PeerList remote)
    : Team(other.resources_, other.membership_, traffic, tag, std::move(members), rank, std::move(remote)) {}

Team::Team(Resources& resources, std::shared_ptr<messaging::Membership> membership, messaging::Traffic traffic,
           std::int64_t tag, PeerList members, int rank, PeerList remote)
    : resources_(resources),
      membership_(std::move(membership)),
      lane_(resources.engine.open_lane(membership_->context)),
      context_(membership_->context),
      traffic_(traffic),
      tag_(tag),
      envelope_context_(envelope_context_for(context_, traffic, tag)),
      rank_(rank),
      members_(std::move(members)),
      remote_(std::move(remote)) {}

Team::~Team() {
  if (staging_size_ > 0) resources_.staging_size -= staging_size_;
}

std::unique_ptr<Team> Team::make_persistent_team() {
  return std::make_unique<Team>(*this, messaging::Traffic::persistent, ++last_persistent_tag_, members_, rank_,
                                remote_);
}

Team& Team::next_nonblocking_team() {
  const std::size_t turn = nonblocking_runs_ % most_in_flight;
  if (turn == nonblocking_teams_.size())
    nonblocking_teams_.push_back(
        std::make_unique<Team>(*this, messaging::Traffic::nonblocking, turn, members_, rank_, remote_));
  ++nonblocking_runs_;
  return *nonblocking_teams_[turn];
}

Shape Team::find_shape() {
  const transport::shm::Node& node = engine().node();
  const transport::Placement& placement = node.placement();
  if (size() == 1) return Shape::alone;
  if (!node.is_connected() || !engine().is_in_job(members_)) return Shape::one_per_node;
  if (placement.node_count() == 1) return Shape::one_node;

  std::unordered_map<int, int> position_of;
  std::vector<std::vector<int>> ranks_on;
  for (int rank = 0; rank < size(); ++rank) {
    const auto [entry, is_new] = position_of.try_emplace(placement.node_of(members_[rank]), ranks_on.size());
    (is_new ? ranks_on.emplace_back() : ranks_on[entry->second]).push_back(rank);
  }
  if (ranks_on.size() == 1) return Shape::one_node;
  if (std::ssize(ranks_on) == size()) return Shape::one_per_node;

  // The parts share this team's envelopes, since a pair of ranks runs their collectives in one order.
  const auto make_part = [&](std::vector<int> ranks) {
    const int own = std::find(ranks.begin(), ranks.end(), rank_) - ranks.begin();
    for (int& rank : ranks) rank = members_[rank];
    return std::make_unique<Team>(*this, traffic_, tag_, PeerList(std::move(ranks)), own);
  };
  hierarchy_ = std::make_unique<Hierarchy>();
  std::vector<int> leaders, ranks_by_node;
  for (const std::vector<int>& ranks : ranks_on) {
    leaders.push_back(ranks[0]);
    hierarchy_->node_starts.push_back(std::ssize(ranks_by_node));
    ranks_by_node.insert(ranks_by_node.end(), ranks.begin(), ranks.end());
  }
  hierarchy_->node_starts.push_back(size());
  hierarchy_->keeps_rank_order = std::is_sorted(ranks_by_node.begin(), ranks_by_node.end());
  hierarchy_->ranks_by_node = PeerList(std::move(ranks_by_node));
  hierarchy_->own_node = position_of[placement.own_node()];
  hierarchy_->node = make_part(ranks_on[hierarchy_->own_node]);
  if (hierarchy_->node->rank() == 0) hierarchy_->leaders = make_part(leaders);
  return Shape::hierarchical;
}

Task Team::account_for_staging(Call call) {
  if (board->staging_size() > most_staging_kept ||
      resources_.staging_size + board->staging_size() - staging_size_ > staging_budget) {
    co_await call.until([this] { return board->is_idle(); });
    board->free_staging();
  }
  resources_.staging_size += board->staging_size() - staging_size_;
  staging_size_ = board->staging_size();
}

void Background::start() {
  run_ = Run(false, team_, team_.turns_taken_++, signature_);
  task_ = take_turn();
  is_done_ = false;
  fegetmode(&arithmetic_);
  team_.scheduler().start(*this, team_.background_runs_, team_.engine(), team_.context());
}

Task Background::take_turn() {
  const Call call{run_, team_};
  const Team::Turn turn(team_, run_.number);
  co_await call.until_regardless([&turn] { return turn.has_come(); });
  team_.membership_->require_fit_for_collectives();
  co_await algorithm_(call);
  co_await team_.settle(call);
}

messaging::Activity::Outcome Background::advance() {
  if (messaging::ProgressThread::is_current()) {
    if (threads_ == Threads::programs) return Outcome::blocked;
    fesetmode(&arithmetic_);
  }
  if (!run_.waiter)
    task_.start();
  else if (run_.is_ready(run_.condition))
    run_.waiter.resume();
  else
    return Outcome::blocked;
  return task_.is_done() ? Outcome::finished : Outcome::advanced;
}

void Background::rethrow() const {
  task_.rethrow();
  if (run_.failure) rethrow_failure(run_);
}

}  // namespace weft::collective
