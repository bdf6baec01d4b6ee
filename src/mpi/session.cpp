#include "mpi/session.hpp"

#include <strings.h>

#include "mpi/calls.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/info.hpp"
#include "mpi/lifetime.hpp"
#include "mpi/memory_kinds.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

constexpr std::array<std::string_view, 2> process_sets{"mpi://WORLD", "mpi://SELF"};

const Communicator& members_of(Process& process, std::string_view process_set) {
  const std::string name(process_set);
  if (strcasecmp(name.c_str(), "mpi://WORLD") == 0) return *process.runtime().world;
  if (strcasecmp(name.c_str(), "mpi://SELF") == 0) return *process.runtime().self;
  fail(ErrorClass::arg, "there is no process set \"{}\", only mpi://WORLD and mpi://SELF", name);
}

ThreadLevel thread_level_in(const Info* info) {
  const auto name = info ? info->get("thread_level") : std::nullopt;
  if (!name) return ThreadLevel::multiple;
  const auto found = std::ranges::find(thread_level_names, *name);
  if (found == thread_level_names.end())
    fail(ErrorClass::info_value, "thread_level is \"{}\", which names none", *name);
  return static_cast<ThreadLevel>(found - thread_level_names.begin());
}

}  // namespace

std::string memory_kinds_of(const Session* session) { return session ? session->memory_kinds : world_memory_kinds(); }

namespace call {

void session_init(Process& process, Handle<Info> info, Handle<ErrorHandler> handler, Out<Handle<Session>> result) {
  const auto chosen = checked_handler(handler, ObjectKind::session);
  const ThreadLevel level = thread_level_in(info.or_null());
  const auto kinds = info.is_null() ? std::nullopt : info->get(memory_kinds_key);
  begin_session(process);
  const auto session = std::make_shared<Session>(process.runtime().engine, level,
                                                 kinds ? provided_memory_kinds(*kinds) : world_memory_kinds());
  session->set_error_handler(chosen);
  result.set(process.publish(session));
}

void session_finalize(Process& process, InOut<Handle<Session>> handle) {
  Session& session = *handle.get();
  session.send_space.flush();
  process.runtime().drain([&](const Communicator& comm) { return comm.session.get() == &session; });
  process.release(handle);
  end_session(process);
}

void session_get_info(Process& process, Handle<Session> session, Out<Handle<Info>> info) {
  const Info::Entries entries{{"thread_level", thread_level_names[static_cast<int>(session->thread_level)]},
                              {memory_kinds_key, session->memory_kinds}};
  info.set(process.publish(std::make_shared<Info>(entries)));
}

void session_get_num_psets(Process&, Handle<Session> session, Handle<Info> info, Out<int> count) {
  session.require();
  info.or_null();
  count.set(process_sets.size());
}

void session_get_nth_pset(Process&, Handle<Session> session, Handle<Info> info, int n, InOut<int> length, Text name) {
  session.require();
  info.or_null();
  if (n < 0 || n >= std::ssize(process_sets))
    fail(ErrorClass::arg, "n is {} but there are {} process sets", n, process_sets.size());
  require_not_negative(length.get(), "pset_len");
  name.set(process_sets[n], length.get());
  length.set(std::ssize(process_sets[n]) + 1);
}

void session_get_pset_info(Process& process, Handle<Session> session, std::string_view name, Out<Handle<Info>> info) {
  session.require();
  const Info::Entries entries{{"mpi_size", std::to_string(members_of(process, name).size())}};
  info.set(process.publish(std::make_shared<Info>(entries)));
}

void group_from_session_pset(Process& process, Handle<Session> session, std::string_view name,
                             Out<Handle<Group>> group) {
  auto owner = retain(*session);
  const Communicator& comm = members_of(process, name);
  group.set(publish_group(process, comm.members(), comm.rank(), std::move(owner)));
}

void session_create_errhandler(Process& process, const ErrorFunction& function, Out<Handle<ErrorHandler>> handler) {
  handler.set(make_handler(process, function, ObjectKind::session));
}

void session_set_errhandler(Process&, Handle<Session> session, Handle<ErrorHandler> handler) {
  session->set_error_handler(checked_handler(handler, ObjectKind::session));
}

void session_get_errhandler(Process& process, Handle<Session> session, Out<Handle<ErrorHandler>> handler) {
  handler.set(publish_handler_of(process, *session));
}

void session_call_errhandler(Process& process, Handle<Session> session, ErrorCode code) {
  call_handler(process, *session, code, "MPI_Session_call_errhandler");
}

}  // namespace call
}  // namespace weft::mpi
