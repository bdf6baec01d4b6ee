#include "messaging/job_links.hpp"

namespace weft::messaging {
namespace {

using Token = JobTokens::value_type;

JobTokens token_of_each_job(Engine& engine, const PeerList& peers, Token (transport::socket::Links::*token_of)(int)) {
  JobTokens tokens;
  for (int rank = 0; engine.has_met_other_jobs() && rank < peers.size(); ++rank) {
    if (engine.node().placement().is_in_job(peers[rank])) continue;
    if (Token token = (engine.transports().links()->*token_of)(peers[rank]); tokens.empty() || tokens.back() != token)
      tokens.push_back(std::move(token));
  }
  return tokens;
}

}  // namespace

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
  for (Lane* lane : engine.lanes()) {
    engine.wait({}, [&] { return !links->has_packets(lane->number()); });
    lane->refuse_other_jobs();
  }
  engine.wait({}, [&] { return !engine.has_backlog() && !links->is_busy(); });
}

void forget_unused_jobs(Engine& engine) {
  if (!engine.has_met_other_jobs()) return;
  const std::vector<int> peers = engine.transports().links()->forget_unused();
  for (Lane* lane : engine.lanes()) lane->forget_peers(peers);
}

transport::socket::Name name_in_every_job(Engine& engine, int peer) {
  if (engine.node().placement().is_in_job(peer)) return {engine.node().job(), peer};
  return engine.transports().links()->name_of(peer);
}

JobTokens bonds_with(Engine& engine, const PeerList& peers) {
  return token_of_each_job(engine, peers, &transport::socket::Links::bond_with);
}

JobTokens pins_of(Engine& engine, const PeerList& peers) {
  return token_of_each_job(engine, peers, &transport::socket::Links::pin);
}

}  // namespace weft::messaging
