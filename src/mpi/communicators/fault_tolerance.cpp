// User-level failure mitigation (ULFM): the calls by which the survivors of a failure go on.
#include <climits>

#include "mpi/calls.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

// A program may ask in a loop.
messaging::Membership& up_to_date(const Communicator& comm) {
  messaging::Membership& membership = comm.membership();
  comm.runtime().engine.poll(messaging::recovery_context);
  comm.runtime().engine.attend_to_failures();
  return membership;
}

Handle<Group> group_of_failed(Process& process, const Communicator& comm, std::size_t most) {
  std::vector<int> peers = comm.membership().failed();
  peers.resize(std::min(most, peers.size()));
  if (peers.empty()) return process.publish(process.predefined<Group>("MPI_GROUP_EMPTY"));
  return publish_group(process, messaging::PeerList(std::move(peers)), undefined, comm.session);
}

// One agreement, and what its call makes of the decision.
class Agreement final : public Operation {
 public:
  using Conclude = std::function<void(const recovery::Roster&, const recovery::Ballot&)>;

  Agreement(Communicator& comm, int flag, Conclude conclude)
      : comm_(comm), roster_(comm.runtime().engine, comm.membership()), flag_(flag), conclude_(std::move(conclude)) {}

  void start() override {
    recovery::Ballot own{.context = comm_.runtime().engine.new_context().value};
    own.flags[roster_.own_group()] = flag_;
    own.acknowledged = comm_.membership().failed();
    own.acknowledged.resize(comm_.membership().acknowledge(0));
    for (int& peer : own.acknowledged) peer = roster_.place_of(peer).value_or(0);
    std::ranges::sort(own.acknowledged);
    verdict_ = comm_.runtime().recovery.agree({comm_.context().value, comm_.agreements++}, roster_, own);
  }
  bool is_done() const override { return verdict_->is_decided; }
  void report(Status&) const override {
    if (const Conclude conclude = std::exchange(conclude_, nullptr)) conclude(roster_, verdict_->decision);
  }
  void explain(const Request&, diagnosis::Needs& needs) const override {
    recovery::Service::explain(*verdict_, comm_.context(), needs);
  }
  void cancel() override { fail(ErrorClass::request, "an agreement cannot be cancelled"); }

  void run() {
    start();
    comm_.runtime().recovery.wait_for(*verdict_, comm_.context());
    conclude_(roster_, verdict_->decision);
  }

 private:
  Communicator& comm_;
  const recovery::Roster roster_;
  const int flag_;
  mutable Conclude conclude_;
  std::shared_ptr<const recovery::Verdict> verdict_;
};

// Between two groups, each gets the other's flags.
Agreement::Conclude set_flag(const Communicator& comm, InOut<int> flag) {
  return [&comm, flag](const recovery::Roster& roster, const recovery::Ballot& decision) {
    flag.set(decision.flags[comm.is_inter() ? 1 - roster.own_group() : 0]);
    for (const int place : decision.failed)
      if (!std::ranges::binary_search(decision.acknowledged, place)) throw comm.membership().error_for(roster[place]);
  };
}

Agreement::Conclude make_survivors_comm(Process& process, const Communicator& parent,
                                        Out<Handle<Communicator>> result) {
  result.set({});
  return [&process, &parent, result](const recovery::Roster& roster, const recovery::Ballot& decision) {
    const auto survivors_of = [&](const messaging::PeerList& group) {
      std::vector<int> peers = group.to_vector();
      std::erase_if(peers,
                    [&](int peer) { return std::ranges::binary_search(decision.failed, roster.place_of(peer)); });
      return messaging::PeerList(std::move(peers));
    };
    const messaging::PeerList members = survivors_of(parent.members()),
                              remote = survivors_of(parent.membership().remote);
    if (parent.is_inter() && remote.size() == 0) fail(ErrorClass::proc_failed, "the whole remote group has failed");
    const auto child = make_child(parent, members, members.rank_of(parent.runtime().engine.self()).value_or(0), remote);
    child->open({decision.context});
    result.set(process.publish(child));
  };
}

}  // namespace

namespace call {

using Comm = Handle<Communicator>;

void mpix_comm_revoke(Process& process, Comm comm) {
  process.runtime().recovery.revoke(comm->membership().context);
  process.runtime().engine.go_on_in_background();
}

void mpix_comm_is_revoked(Process&, Comm comm, Out<int> flag) { flag.set(up_to_date(*comm).is_revoked()); }

void mpix_comm_get_failed(Process& process, Comm comm, Out<Handle<Group>> group) {
  up_to_date(*comm);
  group.set(group_of_failed(process, *comm, SIZE_MAX));
}

void mpix_comm_ack_failed(Process&, Comm comm, int count, Out<int> acknowledged) {
  require_not_negative(count, "num_to_ack");
  acknowledged.set(up_to_date(*comm).acknowledge(count));
}

void mpix_comm_failure_ack(Process&, Comm comm) { up_to_date(*comm).acknowledge(INT_MAX); }

void mpix_comm_failure_get_acked(Process& process, Comm comm, Out<Handle<Group>> group) {
  group.set(group_of_failed(process, *comm, comm->membership().acknowledge(0)));
}

void mpix_comm_agree(Process&, Comm comm, InOut<int> flag) {
  Agreement(*comm, flag.get(), set_flag(*comm, flag)).run();
}

void mpix_comm_iagree(Process& process, Comm comm, InOut<int> flag, Out<Handle<Request>> request) {
  request.set(process.runtime().requests.make<Agreement>(&*comm, false, *comm, flag.get(), set_flag(*comm, flag)));
}

void mpix_comm_shrink(Process& process, Comm comm, Out<Comm> result) {
  Agreement(*comm, 0, make_survivors_comm(process, *comm, result)).run();
}

void mpix_comm_ishrink(Process& process, Comm comm, Out<Comm> result, Out<Handle<Request>> request) {
  request.set(
      process.runtime().requests.make<Agreement>(&*comm, false, *comm, 0, make_survivors_comm(process, *comm, result)));
}

}  // namespace call
}  // namespace weft::mpi
