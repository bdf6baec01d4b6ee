#include "mpi/communicators/communicator.hpp"

#include <algorithm>

#include "mpi/calls.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/info.hpp"
#include "mpi/memory_kinds.hpp"
#include "mpi/runtime.hpp"
#include "mpi/session.hpp"

namespace weft::mpi {
namespace {

constexpr std::array assertions{"mpi_assert_allow_overtaking", "mpi_assert_exact_length", "mpi_assert_no_any_source",
                                "mpi_assert_no_any_tag", "mpi_assert_strict_persistent_collective_ordering"};

messaging::JobTokens of_both_groups(auto tokens_of, const Communicator& comm) {
  messaging::Engine& engine = comm.runtime().engine;
  messaging::JobTokens tokens = tokens_of(engine, comm.members());
  if (comm.is_inter()) std::ranges::move(tokens_of(engine, comm.partners()), std::back_inserter(tokens));
  return tokens;
}

}  // namespace

Communicator::Communicator(Runtime& runtime, messaging::PeerList members, int rank, messaging::PeerList remote)
    : rank_(rank),
      is_inter_(remote.size() > 0),
      is_profiled_(runtime.profiling.recorder() != nullptr),
      partners_(is_inter_ ? std::move(remote) : members),
      members_(std::move(members)),
      runtime_(runtime),
      other_jobs_(of_both_groups(messaging::bonds_with, *this)) {}

// Communicators take the other lanes in turn, and each lane would otherwise keep its peak.
Communicator::~Communicator() {
  if (team_) membership().watch(nullptr);
  if (context_.lane() != 0) runtime_.requests.free_spares(context_);
}

void Communicator::open(messaging::Context context) {
  context_ = context;
  team_ = std::make_unique<collective::Team>(runtime_.collectives, context, messaging::Traffic::collective, 0, members_,
                                             rank_, is_inter_ ? partners_ : messaging::PeerList());
  sound_lane_ = lane_ = &team_->lane();
  membership().watch([this] { sound_lane_ = nullptr; });
}

void Communicator::drop_bonds() { other_jobs_ = of_both_groups(messaging::pins_of, *this); }

messaging::Membership& Communicator::membership() const { return *team().membership(); }

void Communicator::fail_not_open() {
  fail(ErrorClass::comm, "the MPI_Comm_idup that makes the communicator has not completed");
}

void Communicator::require_intra() const {
  if (is_inter_) fail(ErrorClass::comm, "the communicator is an intercommunicator");
}

void Communicator::require_inter() const {
  if (!is_inter_) fail(ErrorClass::comm, "the communicator is not an intercommunicator");
}

std::string Communicator::name() const {
  const std::lock_guard lock(mutex_);
  return name_ ? *name_ : "";
}

void Communicator::set_name(std::string_view name) {
  const std::lock_guard lock(mutex_);
  name_ = std::make_shared<std::string>(name.substr(0, name.find_last_not_of(' ') + 1));
  if (lane_) runtime_.engine.notice().name(context_.value, name_);
  if (is_profiled_) number_in_profile_ = runtime_.profiling.recorder()->number_of_communicator(*name_);
}

std::map<std::string, std::string> Communicator::hints() const {
  const std::lock_guard lock(mutex_);
  auto hints = hints_;
  for (const char* key : assertions) hints.try_emplace(key, "false");
  hints[memory_kinds_key] = memory_kinds_of(session.get());
  return hints;
}

// The standard's assertions are kept so that a program can read them back. Matching is as fast without them.
void Communicator::add_hints(const Info* info) {
  if (!info) return;
  const std::lock_guard lock(mutex_);
  for (const char* key : assertions)
    if (const auto value = info->get(key); value == "true" || value == "false") hints_[key] = *value;
  if (const auto kinds = info->get(asserted_memory_kinds_key); kinds && supports_memory_kinds(*kinds))
    hints_[asserted_memory_kinds_key] = *kinds;
}

namespace call {

void comm_rank(Process&, Handle<Communicator> comm, Out<int> rank) { rank.set(comm->rank()); }
void comm_size(Process&, Handle<Communicator> comm, Out<int> size) { size.set(comm->size()); }
void comm_test_inter(Process&, Handle<Communicator> comm, Out<int> flag) { flag.set(comm->is_inter()); }

void comm_remote_size(Process&, Handle<Communicator> comm, Out<int> size) {
  comm->require_inter();
  size.set(comm->partners().size());
}

void comm_group(Process& process, Handle<Communicator> comm, Out<Handle<Group>> group) {
  group.set(publish_group(process, comm->members(), comm->rank(), comm->session));
}

void comm_remote_group(Process& process, Handle<Communicator> comm, Out<Handle<Group>> group) {
  comm->require_inter();
  group.set(publish_group(process, comm->partners(), undefined, comm->session));
}

void comm_compare(Process&, Handle<Communicator> first, Handle<Communicator> second, Out<Comparison> result) {
  if (&*first == &*second) return result.set(Comparison::ident);
  result.set(std::max({Comparison::congruent, compare(first->members(), second->members()),
                       compare(first->partners(), second->partners())}));
}

void comm_set_name(Process&, Handle<Communicator> comm, std::string_view name) { comm->set_name(name); }

void comm_get_name(Process&, Handle<Communicator> comm, Text name, Out<int> length) {
  length.set(name.set(comm.is_null() ? "MPI_COMM_NULL" : comm->name()));
}

void comm_set_info(Process&, Handle<Communicator> comm, Handle<Info> info) { comm->add_hints(info.or_null()); }

void comm_get_info(Process& process, Handle<Communicator> comm, Out<Handle<Info>> info) {
  const auto hints = comm->hints();
  info.set(process.publish(std::make_shared<Info>(Info::Entries(hints.begin(), hints.end()))));
}

void comm_free(Process& process, InOut<Handle<Communicator>> handle) {
  Communicator& comm = *handle.get();
  if (comm.is_predefined()) fail(ErrorClass::comm, "{} cannot be freed", comm.name());
  comm.attributes.clear(comm);
  if (comm.send_space) comm.send_space->flush();
  if (process.runtime().other_jobs.parent == &comm) process.runtime().other_jobs.parent = nullptr;
  process.release(handle);
}

}  // namespace call
}  // namespace weft::mpi
