#include "messaging/job_links.hpp"

namespace weft::messaging {

transport::socket::Links& open_links(Engine& engine) {
  transport::socket::Links& links = engine.transports().open_links(
      [](transport::Kind kind) { return static_cast<PacketKind>(kind) <= PacketKind::push; });
  engine.start_serving_endpoints();
  return links;
}

void leave_other_jobs(Engine& engine) {
  transport::socket::Links* const links = engine.transports().links();
  if (!links) return;
  engine.wait({}, [&] { return !engine.has_backlog(); });
  links->take_leave();
  engine.wait({}, [&] { return !links->is_busy(); });
}

void forget_job(Engine& engine, std::uint64_t job) {
  const std::vector<int> peers = open_links(engine).forget(job);
  for (Lane* lane : engine.lanes()) lane->forget_peers(peers);
}

transport::socket::Name name_in_every_job(Engine& engine, int peer) {
  if (engine.node().placement().is_in_job(peer)) return {engine.node().job(), peer};
  return engine.transports().links()->name_of(peer);
}

std::vector<std::shared_ptr<const void>> bonds_with(Engine& engine, const PeerList& peers) {
  std::vector<std::shared_ptr<const void>> bonds;
  for (int rank = 0; engine.has_met_other_jobs() && rank < peers.size(); ++rank) {
    if (engine.node().placement().is_in_job(peers[rank])) continue;
    if (auto bond = engine.transports().links()->bond_with(peers[rank]); bonds.empty() || bonds.back() != bond)
      bonds.push_back(std::move(bond));
  }
  return bonds;
}

}  // namespace weft::messaging
