// Teams and the collectives that run on them.
#pragma once

#include <list>

#include "collective/team.hpp"
#include "upcxx/team.hpp"

struct upcxx::detail::team_core {
  team_view view() { return {this, id, members->rank(), members->size()}; }

  std::shared_ptr<weft::collective::Team> members;  // shared with the collectives that still run
  std::uint64_t id;
  std::uint64_t objects_named = 0;
};

namespace weft::pgas {

using TeamCore = upcxx::detail::team_core;

// Only `sweep` may be called without the master persona.
class Teams {
 public:
  using Algorithm = std::function<collective::Task(collective::Call)>;

  explicit Teams(collective::Resources& resources);

  TeamCore& world() { return world_; }
  // The run of consecutive ranks round this one that share its memory.
  TeamCore& local() { return local_; }
  TeamCore make(messaging::Context context, messaging::PeerList members, int rank);
  std::pair<int, int> position_of_local_team() const;

  // `finish` runs in a sweep, after the algorithm.
  void start(TeamCore& team, Algorithm algorithm, std::function<void()> finish);
  bool sweep() {
    return swept_at_.load(std::memory_order_relaxed) != resources_.engine.activities_finished() && sweep_list();
  }

  upcxx::team public_world, public_local;

 private:
  struct Running {
    Running(const TeamCore& team, Algorithm algorithm, std::function<void()> finish)
        : members(team.members), background(*members, std::move(algorithm)), finish(std::move(finish)) {}

    std::shared_ptr<collective::Team> members;
    collective::Background background;
    std::function<void()> finish;
  };

  bool are_neighbours(int peer, int other) const;
  TeamCore make_local();
  bool sweep_list();

  collective::Resources& resources_;
  TeamCore world_, local_;
  Lock lock_{true};
  std::list<Running> running_;
  // The engine's count at the last sweep. Taking the lock in every round of a barrier would delay the RPCs that it
  // serves.
  std::atomic<std::int64_t> swept_at_ = 0;
};

}  // namespace weft::pgas
