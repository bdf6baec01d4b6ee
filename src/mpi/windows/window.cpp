// Making and freeing windows, and what can be asked of one.
#include "mpi/windows/window.hpp"

#include "mpi/calls.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/info.hpp"
#include "mpi/memory_kinds.hpp"
#include "mpi/runtime.hpp"
#include "mpi/session.hpp"

namespace weft::mpi {
namespace {

using remote::Contribution;

constexpr char noncontiguous_key[] = "alloc_shared_noncontig";

// The hints are kept so that a program can read them back. Access is as fast without them.
constexpr std::pair<const char*, const char*> default_hints[] = {
    {"no_locks", "false"},       {"accumulate_ordering", "rar,raw,war,waw"}, {"accumulate_ops", "same_op_no_op"},
    {"same_size", "false"},      {"mpi_accumulate_granularity", "0"},        {"same_disp_unit", "false"},
    {noncontiguous_key, "false"}};

bool is_valid_hint(std::string_view key, std::string_view default_value, const std::string& value) {
  if (default_value == "false") return value == "true" || value == "false";
  if (key == "accumulate_ops") return value == "same_op" || value == default_value;
  return key == "accumulate_ordering" || (!value.empty() && value.find_first_not_of("0123456789") == std::string::npos);
}

Handle<Window> make_window(Process& process, Handle<Communicator> comm, const Info* info, Flavor flavor,
                           const Contribution& own, const Out<void*>& base = {}) {
  comm->require_intra();
  require_not_negative(own.size, "size", ErrorClass::size);
  if (own.unit <= 0) fail(ErrorClass::disp, "disp_unit is {} but must be positive", own.unit);
  if (own.kind == Contribution::Kind::given && !own.base && own.size > 0)
    fail(ErrorClass::arg, "base is a null pointer, but size is {}", own.size);
  const auto window = std::make_shared<Window>(*comm, flavor, own);
  window->add_hints(info);
  base.set(window->memory.target(comm->rank()).base);
  return process.publish(window);
}

// Parts that need not be adjacent share no cache line.
Count alignment_for(const Info* info) {
  const std::size_t alignment = wanted_alignment(info);
  if (alignment > memory::Arena::alignment)
    fail(ErrorClass::info_value, "mpi_minimum_memory_alignment is {} but may be at most {}", alignment,
         memory::Arena::alignment);
  return static_cast<Count>(std::max(alignment, memory::line_pair));
}

remote::Exposure& attachments_of(Window& window) {
  if (window.flavor != Flavor::dynamic) fail(ErrorClass::rma_flavor, "the window is not a dynamic one");
  return window.memory.exposure();
}

}  // namespace

Window::Window(Communicator& comm, Flavor flavor, const Contribution& own)
    : flavor(flavor),
      runtime(comm.runtime()),
      session(comm.session),
      memory(runtime.remote_access, comm.team(), own),
      epochs(memory),
      pins_(messaging::pins_of(runtime.engine, comm.members())),
      own_(memory.target(comm.rank())),
      unit_(std::in_range<int>(own.unit) ? static_cast<int>(own.unit) : undefined) {}

void Window::fail_target(int rank) const {
  if (rank == any_source) fail(ErrorClass::rank, "the target cannot be MPI_ANY_SOURCE");
  fail(ErrorClass::rank, "the target is {} but the window has ranks 0 to {}", rank, memory.size() - 1);
}

AttributeValue Window::describe(const Keyval& keyval, const Abi& abi) const {
  const std::string_view name = ObjectTraits<Keyval>::names[keyval.index() + 1];
  if (name == "MPI_WIN_BASE") return own_.base;
  if (name == "MPI_WIN_SIZE") return AttributeValue::number_at(&own_.size);
  if (name == "MPI_WIN_DISP_UNIT") return AttributeValue::number_at(&unit_);
  return AttributeValue::number_at(name == "MPI_WIN_MODEL" ? &abi.unified_model
                                                           : &abi.flavors[static_cast<int>(flavor)]);
}

std::string Window::name() const {
  const std::lock_guard lock(mutex_);
  return name_;
}

void Window::set_name(std::string_view name) {
  const std::lock_guard lock(mutex_);
  name_ = name.substr(0, name.find_last_not_of(' ') + 1);
}

std::map<std::string, std::string> Window::hints() const {
  const std::lock_guard lock(mutex_);
  auto hints = hints_;
  hints.insert(std::begin(default_hints), std::end(default_hints));
  hints[memory_kinds_key] = memory_kinds_of(session.get());
  return hints;
}

void Window::add_hints(const Info* info) {
  if (!info) return;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, default_value] : default_hints)
    if (const auto value = info->get(key); value && is_valid_hint(key, default_value, *value)) hints_[key] = *value;
  if (const auto kinds = info->get(asserted_memory_kinds_key); kinds && supports_memory_kinds(*kinds))
    hints_[asserted_memory_kinds_key] = *kinds;
}

namespace call {

using Comm = Handle<Communicator>;
using Win = Handle<Window>;
using enum Contribution::Kind;

void win_create(Process& process, void* base, Count size, Count unit, Handle<Info> info, Comm comm, Out<Win> window) {
  window.set(make_window(process, comm, info.or_null(), Flavor::create, {given, base, size, unit}));
}

void win_create_dynamic(Process& process, Handle<Info> info, Comm comm, Out<Win> window) {
  window.set(make_window(process, comm, info.or_null(), Flavor::dynamic, {attached}));
}

void win_allocate(Process& process, Count size, Count unit, Handle<Info> info, Comm comm, Out<void*> base,
                  Out<Win> window) {
  const Contribution own{allocated, nullptr, size, unit, alignment_for(info.or_null())};
  window.set(make_window(process, comm, info.or_null(), Flavor::allocate, own, base));
}

void win_allocate_shared(Process& process, Count size, Count unit, Handle<Info> info, Comm comm, Out<void*> base,
                         Out<Win> window) {
  const bool follows_another = comm->rank() > 0 && (info.is_null() || info->get(noncontiguous_key) != "true");
  const Contribution own{shared, nullptr, size, unit, follows_another ? 1 : alignment_for(info.or_null())};
  window.set(make_window(process, comm, info.or_null(), Flavor::shared, own, base));
}

void win_free(Process& process, InOut<Win> handle) {
  Window& window = *handle.get();
  const messaging::Membership& membership = *window.memory.team().membership();
  membership.is_troubled() ? window.epochs.end_after_failure() : window.epochs.require_all_closed();
  window.attributes.clear(window);
  try {
    window.memory.close();
  } catch (const Error& error) {
    if (error.error_class() != ErrorClass::proc_failed) throw;
    Failure failure = describe(error);
    failure.owner = retain(window);
    process.release(handle);
    throw std::move(failure);
  }
  process.release(handle);
}

void win_attach(Process&, Win window, void* base, Count size) {
  remote::Exposure& attachments = attachments_of(*window);
  require_not_negative(size, "size", ErrorClass::size);
  attachments.attach(base, size);
}

void win_detach(Process&, Win window, const void* base) { attachments_of(*window).detach(base); }

void win_shared_query(Process&, Win window, int rank, Out<Count> size, Out<Count> unit, Out<void*> base) {
  if (window->flavor == Flavor::dynamic) fail(ErrorClass::rma_flavor, "a dynamic window has no memory to share");
  const collective::Team& team = window->memory.team();
  for (int next = 0; rank == proc_null && next < team.size(); ++next)
    if (team.engine().node().placement().is_local(team.members()[next]) && window->described_target(next).size > 0)
      rank = next;
  const remote::Target& target = window->described_target(rank == proc_null ? 0 : rank);
  size.set(target.is_mapped ? target.size : 0);
  unit.set(target.unit);
  // An empty part has a place only where it marks the start of the next.
  const bool has_place = target.size > 0 || window->hints()[noncontiguous_key] != "true";
  base.set(target.is_mapped && has_place ? target.base : nullptr);
}

void win_get_group(Process& process, Win window, Out<Handle<Group>> group) {
  const collective::Team& team = window->memory.team();
  group.set(publish_group(process, team.members(), team.rank(), window->session));
}

void win_set_name(Process&, Win window, std::string_view name) { window->set_name(name); }

void win_get_name(Process&, Win window, Text name, Out<int> length) {
  length.set(name.set(window.is_null() ? "MPI_WIN_NULL" : window->name()));
}

void win_set_info(Process&, Win window, Handle<Info> info) { window->add_hints(info.or_null()); }

void win_get_info(Process& process, Win window, Out<Handle<Info>> info) {
  const auto hints = window->hints();
  info.set(process.publish(std::make_shared<Info>(Info::Entries(hints.begin(), hints.end()))));
}

void win_create_errhandler(Process& process, const ErrorFunction& function, Out<Handle<ErrorHandler>> handler) {
  handler.set(make_handler(process, function, ObjectKind::win));
}

void win_set_errhandler(Process&, Win window, Handle<ErrorHandler> handler) {
  window->set_error_handler(checked_handler(handler, ObjectKind::win));
}

void win_get_errhandler(Process& process, Win window, Out<Handle<ErrorHandler>> handler) {
  handler.set(publish_handler_of(process, *window));
}

void win_call_errhandler(Process& process, Win window, ErrorCode code) {
  call_handler(process, *window, code, "MPI_Win_call_errhandler");
}

}  // namespace call
}  // namespace weft::mpi
