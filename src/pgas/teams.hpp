// Teams and the collectives that run on them.
#pragma once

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
  TeamCore make(messaging::Context context, const messaging::PeerList& members, int rank);
  std::pair<int, int> position_of_local_team() const;

  // `finish` runs in a sweep, after the algorithm.
  void start(TeamCore& team, Algorithm algorithm, std::function<void()> finish);
  bool sweep() { return finished_.load(std::memory_order_relaxed) && sweep_finished(); }

  upcxx::team public_world, public_local;

 private:
  class Running;

  bool are_neighbours(int peer, int other) const;
  TeamCore make_local();
  bool sweep_finished();

  collective::Resources& resources_;
  TeamCore world_, local_;
  // A stack, the newest first. Any thread pushes, and a sweep takes it whole, so a push cannot meet a reused address.
  std::atomic<Running*> finished_ = nullptr;
};

}  // namespace weft::pgas
