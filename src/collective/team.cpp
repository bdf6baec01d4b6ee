#include "collective/team.hpp"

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
           const PeerList& members, int rank, const PeerList& remote)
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

// A job does not know where another's ranks are.
const NodeMap& Team::node_map() {
  const transport::shm::Node& node = engine().node();
  if (!node_map_)
    node_map_ = resources_.node_maps.of(
        members_, node.is_connected() && engine().is_in_job(members_) ? &node.placement() : nullptr);
  return *node_map_;
}

// The parts share this team's envelopes, since a pair of ranks runs their collectives in one order.
Shape Team::find_shape() {
  const transport::shm::Node& node = engine().node();
  if (size() == 1) return Shape::alone;
  if (node.is_connected() && node.placement().node_count() == 1 && engine().is_in_job(members_)) return Shape::one_node;
  const NodeMap& map = node_map();
  if (map.node_count() == 1) return Shape::one_node;
  if (map.largest_node == 1) return Shape::one_per_node;
  const int own_node = map.node_of(rank_);
  std::vector<int> peers(map.size_of(own_node));
  for (int index = 0; index < std::ssize(peers); ++index) peers[index] = map.peer_at(own_node, index);
  node_team_ = std::make_unique<Team>(*this, traffic_, tag_, PeerList(std::move(peers)),
                                      map.position_of(rank_) - map.start_of(own_node));
  node_team_->shape_ = node_team_->size() == 1 ? Shape::alone : Shape::one_node;
  return Shape::hierarchical;
}

Team& Team::rail_team() {
  if (rail_team_) return *rail_team_;
  const NodeMap& map = node_map();
  std::vector<int> peers(map.node_count());
  for (int node = 0; node < map.node_count(); ++node) peers[node] = map.peer_at(node, node_team_->rank());
  rail_team_ = std::make_unique<Team>(*this, traffic_, tag_, PeerList(std::move(peers)), map.node_of(rank_));
  rail_team_->shape_ = Shape::one_per_node;
  return *rail_team_;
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
