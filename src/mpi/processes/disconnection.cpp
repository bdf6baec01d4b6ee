// MPI_Comm_disconnect. Once any process has returned from it, that may end in any way, and its launcher may then kill
// the rest of its job. So by then the other jobs must need nothing more from that job, and must not take its end for a
// failure. A barrier does not promise that.
#include <climits>

#include "collective/collectives.hpp"
#include "collective/exchange.hpp"
#include "messaging/job_links.hpp"
#include "mpi/calls.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

// A communicator's processes in one job. The one with the least rank in that job leads them.
struct JobShare {
  std::vector<int> peers;  // the leader is first
  std::shared_ptr<const void> bond;
};

std::map<std::uint64_t, JobShare> shares_of(const Communicator& comm) {
  messaging::Engine& engine = comm.runtime().engine;
  std::map<transport::socket::Name, int> peers;
  for (const messaging::PeerList* group : {&comm.members(), &comm.partners()})
    for (const int peer : group->to_vector()) peers[messaging::name_in_every_job(engine, peer)] = peer;
  std::map<std::uint64_t, JobShare> shares;
  for (const auto& [name, peer] : peers) shares[name.job].peers.push_back(peer);
  return shares;
}

collective::Task exchange_signals(collective::Call call, std::span<const int> to, std::span<const int> from) {
  collective::Exchange exchange(call);
  for (const int peer : from) exchange.receive(peer, {});
  for (const int peer : to) exchange.send(peer, {});
  co_await exchange.finish();
}

// Each job's processes report to their leader, the leaders tell each other, and then let their own go. A process first
// parts from each job with which this communicator is its last bond; a leader does so right after it has told the
// others.
void part_from_other_jobs(Communicator& comm) {
  Runtime& runtime = comm.runtime();
  transport::socket::Links& links = messaging::open_links(runtime.engine);
  auto others = shares_of(comm);
  const std::vector<int> own = std::move(others.extract(runtime.engine.node().job()).mapped().peers);
  std::vector<int> other_leaders;
  for (auto& [job, share] : others) {
    other_leaders.push_back(share.peers.front());
    share.bond = links.bond_with(share.peers.front());
  }
  comm.drop_bonds();
  const auto is_last_bond = [](const JobShare& share) { return share.bond.use_count() == 1; };
  for (const auto& [job, share] : others)
    if (is_last_bond(share)) runtime.other_jobs.detach_child(job);

  collective::Team team(runtime.collectives, comm.context(), messaging::Traffic::create_group, INT_MAX, comm.members(),
                        comm.rank());
  const auto signal = [&](std::span<const int> to, std::span<const int> from) {
    team.run([&](collective::Call call) { return exchange_signals(call, to, from); });
  };
  const auto part = [&] {
    for (const auto& [job, share] : others) {
      if (is_last_bond(share)) links.part_from(job);
      runtime.engine.wait(comm.context(), [&links, job = job] { return links.has_flushed(job); });
    }
  };
  const std::span leader = std::span(own).first(1), followers = std::span(own).subspan(1);
  if (leader.front() != runtime.engine.self()) {
    part();
    return signal(leader, leader);
  }
  signal({}, followers);
  signal(other_leaders, {});
  part();
  signal({}, other_leaders);
  signal(followers, {});
}

}  // namespace

namespace call {

void comm_disconnect(Process& process, InOut<Handle<Communicator>> handle) {
  Communicator& comm = *handle.get();
  Runtime& runtime = process.runtime();
  if (!comm.is_predefined()) {
    comm.attributes.clear(comm);
    if (comm.spans_jobs()) send_space_of(comm).flush(comm);
    runtime.drain([&](const Communicator& user) { return &user == &comm; });
    if (comm.spans_jobs())
      part_from_other_jobs(comm);
    else
      comm.team().run(collective::barrier);
  }
  comm_free(process, handle);
  runtime.other_jobs.reap_children();
  messaging::forget_unused_jobs(runtime.engine);
}

}  // namespace call
}  // namespace weft::mpi
