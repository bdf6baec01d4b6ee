#include "mpi/communicators/creation.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/units.hpp"
#include "collective/algorithms/between_groups.hpp"
#include "collective/algorithms/binomial.hpp"
#include "collective/algorithms/linear.hpp"
#include "collective/collectives.hpp"
#include "collective/split.hpp"
#include "collective/within_group.hpp"
#include "messaging/job_links.hpp"
#include "mpi/calls.hpp"
#include "mpi/collectives/launch.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/communicators/meeting.hpp"
#include "mpi/info.hpp"
#include "mpi/messages/addressing.hpp"

namespace weft::mpi {
namespace {

using collective::Blocks;
using collective::Call;
using collective::Task;
using collective::Team;
using datatype::Buffer;
using messaging::Context;
using messaging::PeerList;
using messaging::Traffic;

// Communicators that are made by one call have no ranks in common, and so can share a context.
Context propose_context(const Team& team) { return team.rank() == 0 ? team.engine().new_context() : Context(); }

// A rank must say so while it still has the memory to take part in a collective.
bool is_short_of_memory() {
  void* volatile const spare = std::malloc(64 * KiB);
  const bool is_short = spare == nullptr;
  std::free(spare);
  return is_short;
}

constexpr const char* short_of_memory = "one of the ranks has no memory left for another communicator";

// `child` may be null on ranks that have no part in it.
Task agree_and_open(Call call, Communicator* child, bool has_failed = false) {
  const datatype::Reducer least{sizeof(std::uint64_t),
                                find_kernel(datatype::Reduction::min, datatype::Representation::uint64)};
  std::array<std::uint64_t, 2> agreed{call.team.rank() == 0 ? call.team.engine().new_context().value : UINT64_MAX,
                                      !has_failed && !is_short_of_memory()};
  // Between two groups, each learns its own result from the other.
  for (int round = 0; round < (call.team.is_inter() ? 2 : 1); ++round) {
    std::array<std::uint64_t, 2> heard{};
    co_await collective::allreduce(call, Buffer::of(agreed), Buffer::of(heard), least);
    agreed = {std::min(agreed[0], heard[0]), std::min(agreed[1], heard[1])};
  }
  const auto [context, all_have_memory] = agreed;
  if (!all_have_memory) call.fail_later(ErrorClass::no_mem, short_of_memory);
  if (child && !call.run.failure) child->open({context});
}

void open(Communicator& parent, Communicator* child, bool has_failed = false) {
  parent.team().run([&](Call call) { return agree_and_open(call, child, has_failed); });
}

void duplicate(Process& process, Communicator& parent, const Info* hints, Out<Handle<Communicator>> result,
               const Form& form) {
  std::shared_ptr<Communicator> child;
  Handle<Communicator> handle;
  try {
    child = make_child(parent, parent.members(), parent.rank(), parent.is_inter() ? parent.partners() : PeerList());
    child->topology = parent.topology;
    child->add_hints(hints);
    handle = process.publish(child);
  } catch (const std::bad_alloc&) {
    if (form.mode == Form::Mode::blocking) open(parent, nullptr, true);
    throw;
  }
  try {
    // A blocking duplicate runs its callbacks after the collective, so that a failing one leaves no other rank waiting.
    if (form.mode == Form::Mode::blocking) open(parent, child.get());
    parent.attributes.copy_to(parent, child->attributes);
  } catch (...) {
    child->attributes.clear(*child);
    process.table<Communicator>().drop_user_reference(*child);
    result.set({});
    throw;
  }
  if (form.mode != Form::Mode::blocking)
    launch(parent, {{Collective::comm_dup}}, form, {},
           [child](Call call) { return agree_and_open(call, child.get()); });
  result.set(handle);
}

// Every rank of both groups sees all choices.
void split_both_groups(Communicator& parent, collective::SplitChoice own, PeerList& members, PeerList& remote) {
  std::vector<collective::SplitChoice> ours(parent.size()), theirs(parent.partners().size());
  const Blocks places(Buffer::of(ours[0]), sizeof own);
  parent.team().run([&](Call call) { return collective::within_group::allgather(call, Buffer::of(own), places); });
  parent.team().run(
      [&](Call call) { return collective::between_groups::swap(call, Buffer::of_all(ours), Buffer::of_all(theirs)); });
  remote = collective::peers_with(own.color, theirs, parent.partners());
  if (remote.size() > 0) members = collective::peers_with(own.color, ours, parent.members());
}

void require_subset(const Group& group, const Communicator& comm) {
  for (int rank = 0; rank < group.members.size(); ++rank)
    if (!comm.members().rank_of(group.members[rank]))
      fail(ErrorClass::group, "rank {} of the group is not in the communicator", rank);
}

// Among ranks that have no communicator in common yet, so that only messages will do.
Context agree_by_message(Team& founders) {
  Context context = propose_context(founders);
  founders.run([&](Call call) { return collective::binomial::broadcast(call, Buffer::of(context), 0); });
  return context;
}

// The string keeps apart the calls that are under way at once.
std::shared_ptr<Team> team_named(Process& process, std::string_view name, Traffic traffic, const Group& group) {
  constexpr std::size_t longest_name = 1023;
  if (name.size() > longest_name)
    fail(ErrorClass::arg, "stringtag has {} characters but may have only {}", name.size(), longest_name);
  return std::make_shared<Team>(process.runtime().collectives, Context::make(std::hash<std::string_view>()(name), 0),
                                traffic, 0, group.members, group.rank);
}

void require_member(const Group& group) {
  if (group.rank == undefined) fail(ErrorClass::group, "this process is not in the group");
}

std::shared_ptr<Communicator> make_from_group(Process& process, const Group& group, const Info* hints,
                                              std::shared_ptr<ErrorHandler> handler, Context context,
                                              PeerList remote = {}) {
  auto comm = std::make_shared<Communicator>(process.runtime(), group.members, group.rank, std::move(remote));
  comm->set_error_handler(std::move(handler));
  comm->session = group.session;
  comm->add_hints(hints);
  comm->open(context);
  return comm;
}

}  // namespace

std::shared_ptr<Communicator> make_child(const Communicator& parent, PeerList members, int rank, PeerList remote) {
  auto child = std::make_shared<Communicator>(parent.runtime(), std::move(members), rank, std::move(remote));
  child->set_error_handler(parent.error_handler());
  child->session = parent.session;
  return child;
}

std::shared_ptr<Communicator> create(Communicator& parent, const PeerList& members, const PeerList& remote) {
  std::shared_ptr<Communicator> child;
  try {
    if (const auto rank = members.rank_of(parent.runtime().engine.self()))
      child = make_child(parent, members, *rank, remote);
  } catch (const std::bad_alloc&) {
    open(parent, nullptr, true);
  }
  open(parent, child.get());
  return child;
}

std::shared_ptr<Communicator> split(Communicator& parent, Count color, int key) {
  static_assert(undefined < 0);
  PeerList members, remote;
  if (parent.is_inter())
    split_both_groups(parent, {color, key}, members, remote);
  else
    parent.team().run([&](Call call) { return collective::split(call, {color, key}, members); });
  return create(parent, members, remote);
}

Lists exchange_lists(Communicator& comm, const Lists& lists) {
  std::vector<int> lengths(comm.size());
  for (const auto& [rank, list] : lists) lengths[rank] = std::ssize(list);
  const Blocks each_length(Buffer::of(lengths[0]), sizeof lengths[0]);
  comm.team().run([&](Call call) { return collective::alltoall_in_place(call, each_length); });

  Lists received;
  std::vector<collective::linear::Edge> outgoing, incoming;
  for (const auto& [rank, list] : lists)
    if (!list.empty()) outgoing.push_back({rank, Buffer::of_all(list)});
  for (int rank = 0; rank < comm.size(); ++rank)
    if (lengths[rank] > 0) incoming.push_back({rank, Buffer::of_all(received[rank] = std::vector<int>(lengths[rank]))});
  comm.team().run([&](Call call) { return collective::linear::along_edges(call, outgoing, incoming); });
  return received;
}

namespace call {

void comm_dup(Process& process, Handle<Communicator> comm, Out<Handle<Communicator>> copy) {
  duplicate(process, *comm, nullptr, copy, Form::blocking());
}

void comm_dup_with_info(Process& process, Handle<Communicator> comm, Handle<Info> info,
                        Out<Handle<Communicator>> copy) {
  duplicate(process, *comm, info.or_null(), copy, Form::blocking());
}

void comm_idup(Process& process, Handle<Communicator> comm, Out<Handle<Communicator>> copy,
               Out<Handle<Request>> request) {
  duplicate(process, *comm, nullptr, copy, Form::nonblocking(request));
}

void comm_idup_with_info(Process& process, Handle<Communicator> comm, Handle<Info> info, Out<Handle<Communicator>> copy,
                         Out<Handle<Request>> request) {
  duplicate(process, *comm, info.or_null(), copy, Form::nonblocking(request));
}

void comm_split(Process& process, Handle<Communicator> comm, int color, int key, Out<Handle<Communicator>> result) {
  Communicator& parent = *comm;
  if (color != undefined) require_not_negative(color, "color");
  result.set(process.publish(split(parent, color, key)));
}

void comm_create(Process& process, Handle<Communicator> comm, Handle<Group> group, Out<Handle<Communicator>> result) {
  Communicator& parent = *comm;
  require_subset(*group, parent);
  const bool is_member = group->rank != undefined;
  if (parent.is_inter()) return result.set(process.publish(split(parent, is_member ? 0 : undefined, group->rank)));
  result.set(process.publish(create(parent, group->members)));
}

void comm_create_group(Process& process, Handle<Communicator> comm, Handle<Group> group, int tag,
                       Out<Handle<Communicator>> result) {
  comm->require_intra();
  require_subset(*group, *comm);
  if (tag < 0) fail_tag(tag);
  if (group->rank == undefined) return result.set({});
  Team founders(process.runtime().collectives, comm->context(), Traffic::create_group, tag, group->members,
                group->rank);
  const auto child = make_child(*comm, group->members, group->rank);
  child->open(agree_by_message(founders));
  result.set(process.publish(child));
}

void comm_create_from_group(Process& process, Handle<Group> group, std::string_view name, Handle<Info> info,
                            Handle<ErrorHandler> handler, Out<Handle<Communicator>> result) {
  const auto chosen = checked_handler(handler, ObjectKind::comm);
  const Info* hints = info.or_null();
  if (group->members.size() == 0) return result.set({});
  require_member(*group);
  const Context context = agree_by_message(*team_named(process, name, Traffic::create_group, *group));
  result.set(process.publish(make_from_group(process, *group, hints, chosen, context)));
}

void intercomm_create_from_groups(Process& process, Handle<Group> local, int local_leader, Handle<Group> remote,
                                  int remote_leader, std::string_view name, Handle<Info> info,
                                  Handle<ErrorHandler> handler, Out<Handle<Communicator>> result) {
  const auto chosen = checked_handler(handler, ObjectKind::comm);
  const Info* hints = info.or_null();
  if (local->members.size() == 0) return result.set({});
  require_member(*local);
  check_rank(local->members, local_leader);
  Team team(process.runtime().collectives, agree_by_message(*team_named(process, name, Traffic::create_group, *local)),
            Traffic::collective, 0, local->members, local->rank);
  const Meeting meeting = meet(team, local_leader, [&] {
    check_rank(remote->members, remote_leader);
    return swap_by_messages(team_named(process, name, Traffic::create_inter, *local), remote->members[remote_leader]);
  });
  result.set(process.publish(make_from_group(process, *local, hints, chosen, meeting.context, meeting.remote)));
}

void intercomm_create(Process& process, Handle<Communicator> local_comm, int local_leader,
                      Handle<Communicator> peer_comm, int remote_leader, int tag, Out<Handle<Communicator>> result) {
  Communicator& local = *local_comm;
  local.require_intra();
  if (!is_partner(local, local_leader)) fail_rank(local, "local leader", local_leader);
  const Meeting meeting = meet(local.team(), local_leader, [&] {
    if (!is_partner(*peer_comm, remote_leader)) fail_rank(*peer_comm, "remote leader", remote_leader);
    if (tag < 0) fail_tag(tag);
    return swap_by_messages(std::make_shared<Team>(process.runtime().collectives, peer_comm->context(),
                                                   Traffic::create_inter, tag, local.members(), local_leader),
                            peer_comm->partners()[remote_leader]);
  });
  const auto child = make_child(local, local.members(), local.rank(), meeting.remote);
  child->open(meeting.context);
  result.set(process.publish(child));
}

void intercomm_merge(Process& process, Handle<Communicator> intercomm, int high, Out<Handle<Communicator>> result) {
  Communicator& parent = *intercomm;
  parent.require_inter();
  // Groups that ask for the same end are ordered by their first peers.
  const transport::socket::Name first = messaging::name_in_every_job(process.runtime().engine, parent.members()[0]);
  const std::array<std::uint64_t, 3> ours{high != 0, first.job, static_cast<std::uint64_t>(first.rank)};
  std::array<std::uint64_t, 3> theirs{};
  parent.team().run(
      [&](Call call) { return collective::between_groups::swap(call, Buffer::of(ours), Buffer::of(theirs)); });
  std::vector<int> peers = parent.members().to_vector();
  const std::vector<int> others = parent.partners().to_vector();
  peers.insert(ours < theirs ? peers.end() : peers.begin(), others.begin(), others.end());
  const auto child =
      make_child(parent, PeerList(std::move(peers)), parent.rank() + (ours < theirs ? 0 : others.size()));
  open(parent, child.get());
  result.set(process.publish(child));
}

}  // namespace call
}  // namespace weft::mpi
