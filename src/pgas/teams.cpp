#include "pgas/teams.hpp"

#include "collective/split.hpp"
#include "pgas/personas.hpp"
#include "pgas/runtime.hpp"

namespace weft::pgas {

using datatype::Buffer;
using messaging::PeerList;

Teams::Teams(collective::Resources& resources)
    : resources_(resources),
      world_(
          make(pgas_context, PeerList::range(0, resources.engine.node().placement().size()), resources.engine.self())),
      local_(make_local()) {
  public_world = upcxx::team(world_.view());
  public_local = upcxx::team(local_.view());
}

TeamCore Teams::make(messaging::Context context, const PeerList& members, int rank) {
  return {std::make_shared<collective::Team>(resources_, context, messaging::Traffic::collective, 0, members, rank),
          context.value};
}

bool Teams::are_neighbours(int peer, int other) const {
  const transport::shm::Node& node = resources_.engine.node();
  return node.is_connected() && node.placement().node_of(peer) == node.placement().node_of(other);
}

// It shares the world's context under another traffic. Its id is odd, which that of a context on lane 0 is not.
TeamCore Teams::make_local() {
  const int self = resources_.engine.self();
  int first = self, end = self + 1;
  while (first > 0 && are_neighbours(first - 1, self)) --first;
  while (end < world_.members->size() && are_neighbours(end, self)) ++end;
  return {std::make_shared<collective::Team>(resources_, pgas_context, messaging::Traffic::create_group, 0,
                                             PeerList::range(first, end - first), self - first),
          2 * static_cast<std::uint64_t>(first) + 1};
}

std::pair<int, int> Teams::position_of_local_team() const {
  int position = 0, count = 1;
  for (int peer = 1; peer < world_.members->size(); ++peer) {
    count += !are_neighbours(peer - 1, peer);
    if (peer == resources_.engine.self()) position = count - 1;
  }
  return {position, count};
}

// It belongs to the scheduler until it has finished, and then to the next sweep.
class Teams::Running final : public collective::Background {
 public:
  Running(Teams& teams, const TeamCore& team, Algorithm algorithm, std::function<void()> finish)
      : Background(*team.members, std::move(algorithm), Threads::programs),
        finish(std::move(finish)),
        teams_(teams),
        members_(team.members) {}

  const std::function<void()> finish;
  Running* next = nullptr;

 private:
  void retire() override {
    std::atomic<Running*>& finished = teams_.finished_;
    next = finished.load(std::memory_order_relaxed);
    while (!finished.compare_exchange_weak(next, this)) continue;
  }

  Teams& teams_;
  const std::shared_ptr<collective::Team> members_;
};

void Teams::start(TeamCore& team, Algorithm algorithm, std::function<void()> finish) {
  require_master_persona();
  (new Running(*this, team, std::move(algorithm), std::move(finish)))->start();
}

bool Teams::sweep_finished() {
  Running* oldest = nullptr;
  for (Running* next = finished_.exchange(nullptr); next;)
    oldest = std::exchange(next, std::exchange(next->next, oldest));
  const bool has_any = oldest != nullptr;
  while (oldest) {
    const std::unique_ptr<Running> finished(std::exchange(oldest, oldest->next));
    finished->rethrow();
    finished->finish();
  }
  return has_any;
}

namespace {

template <class Core>
Core& active(Core* team) {
  if (!team) fail(ErrorClass::comm, "the team is not active: it was destroyed, moved from, or split with color_none");
  return *team;
}

void run_collective(Runtime& runtime, TeamCore& team, upcxx::progress_level level, Teams::Algorithm algorithm) {
  if (level == upcxx::progress_level::user) require_no_callback();
  std::atomic<bool> is_done = false;
  runtime.teams.start(team, std::move(algorithm), [&is_done, &engine = runtime.engine] {
    is_done = true;
    engine.wake();
  });
  wait_until(runtime, level, [&] { return is_done.load(); });
  // What a peer sent before it entered has most likely arrived, and programs count on that.
  upcxx::progress(level);
}

Teams::Algorithm algorithm_for(const upcxx::detail::collective& what, int own_rank) {
  using Kind = upcxx::detail::collective::kind_type;
  const auto size = static_cast<std::int64_t>(what.count * what.element_size);
  const Buffer input = Buffer::contiguous(what.input, size), output = Buffer::contiguous(what.output, size);
  if (what.kind == Kind::barrier) return collective::barrier;
  if (size > 0 && (!what.input || (!what.output && (what.kind != Kind::reduce_one || what.root == own_rank))))
    fail(ErrorClass::buffer, "a buffer is null");
  if (what.kind == Kind::broadcast)
    return [output, root = what.root](collective::Call call) { return collective::broadcast(call, output, root); };
  const auto reduce = [what](datatype::Reducer::Inputs inputs, std::byte* out, std::int64_t bytes) {
    what.reduce(what.op, reinterpret_cast<const char* const*>(inputs.data()), inputs.size(),
                reinterpret_cast<char*>(out), bytes / what.element_size);
  };
  const datatype::Reducer reducer{.element_size = static_cast<std::int64_t>(what.element_size), .custom = reduce};
  if (what.kind == Kind::reduce_all)
    return [=](collective::Call call) { return collective::allreduce(call, input, output, reducer); };
  return [=, root = what.root](collective::Call call) {
    return collective::reduce(call, input, root == own_rank ? output : Buffer(), reducer, root);
  };
}

}  // namespace
}  // namespace weft::pgas

namespace upcxx {

using namespace weft::pgas;

team& world() noexcept {
  return *guard("world", [](Runtime& runtime) { return &runtime.teams.public_world; });
}

team& local_team() noexcept {
  return *guard("local_team", [](Runtime& runtime) { return &runtime.teams.public_local; });
}

namespace detail {

team_view split_team(team_core* parent, intrank_t color, intrank_t key) noexcept {
  return measured("team::split", [&](Runtime& runtime) {
    PeerList members;
    weft::messaging::Context context = runtime.engine.new_context().on_lane(pgas_context.lane());
    run_collective(runtime, active(parent), progress_level::user, [&](weft::collective::Call call) {
      return weft::collective::split(call, {color, key}, members);
    });
    // The new teams have no ranks in common, and so can share a context.
    run_collective(runtime, *parent, progress_level::user, [&](weft::collective::Call call) {
      return weft::collective::broadcast(call, Buffer::of(context), 0);
    });
    if (color < 0) return team_view{};
    return (new team_core(runtime.teams.make(context, members, members.rank_of(job.rank_me).value_or(0))))->view();
  });
}

void free_team(team_core* team) noexcept {
  guard("team::destroy", [&](Runtime& runtime) {
    if (team == &runtime.teams.world() || team == &runtime.teams.local())
      weft::fail(weft::ErrorClass::comm, "world() and local_team() cannot be destroyed");
    delete team;
  });
}

intrank_t to_world_rank(const team_core* team, intrank_t rank) noexcept {
  return guard("team", [&](Runtime&) {
    check_rank(rank, active(team).members->size());
    return team->members->members()[rank];
  });
}

intrank_t from_world_rank(const team_core* team, intrank_t rank, intrank_t otherwise) noexcept {
  return guard("team::from_world",
               [&](Runtime&) { return active(team).members->members().rank_of(rank).value_or(otherwise); });
}

name next_name(team_core* team) noexcept {
  return guard("dist_object", [&](Runtime&) {
    require_master_persona();
    return name{active(team).id, ++team->objects_named};
  });
}

void find_local_team(intrank_t* position, intrank_t* count) noexcept {
  guard("local_team_position",
        [&](Runtime& runtime) { std::tie(*position, *count) = runtime.teams.position_of_local_team(); });
}

void start_collective(team_core* team, const collective& what, operation* done) noexcept {
  constexpr std::array calls{"barrier_async", "broadcast", "reduce_one", "reduce_all"};
  measured(calls[what.kind], [&](Runtime& runtime) {
    check_rank(what.root, active(team).members->size());
    if (weft::profile::is_in_call())
      weft::profile::note_collective(static_cast<std::int64_t>(what.count * what.element_size));
    runtime.teams.start(*team, algorithm_for(what, team->members->rank()), [done] { enqueue(*done->home, done); });
  });
}

void barrier_over(team_core* team, progress_level level) noexcept {
  measured("barrier",
           [&](Runtime& runtime) { run_collective(runtime, active(team), level, weft::collective::barrier); });
}

}  // namespace detail
}  // namespace upcxx
