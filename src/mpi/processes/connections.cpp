// Ports, published names, and the making and ending of connections between jobs.
#include <fcntl.h>
#include <poll.h>

#include <charconv>

#include "collective/collectives.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/meeting.hpp"
#include "mpi/info.hpp"
#include "mpi/messages/addressing.hpp"
#include "mpi/runtime.hpp"
#include "transport/socket/connector.hpp"

namespace weft::mpi {
namespace {

using transport::socket::Address;
using transport::socket::Listener;

constexpr std::size_t longest_service_name = 1024, longest_port_name = 1023;

std::string_view required_text(const char* text, const char* name) {
  if (!text) fail_null_pointer(name);
  return text;
}

std::string checked_service(std::string_view name, std::string_view port = "-") {
  if (name.empty() || name.size() > longest_service_name)
    fail(ErrorClass::arg, "service_name has {} characters but must have 1 to {}", name.size(), longest_service_name);
  if (port.empty() || port.size() > longest_port_name)
    fail(ErrorClass::port, "port_name has {} characters but must have 1 to {}", port.size(), longest_port_name);
  return std::string(name);
}

[[noreturn]] void fail_no_port(std::string_view name) {
  fail(ErrorClass::port, "this process has no open port \"{:.40}\"", name);
}

// The listener answers once its process accepts.
Descriptor call_port(messaging::Engine& engine, std::string_view name, const Info* info) {
  transport::socket::Connector connector(Address::from_text(name));
  const std::string seconds = (info ? info->get("timeout") : std::nullopt).value_or("600");
  double limit = 0;
  if (std::from_chars(seconds.data(), seconds.data() + seconds.size(), limit).ec != std::errc())
    fail(ErrorClass::info_value, "timeout is \"{}\" but must be a number of seconds", seconds);
  const auto patience = std::chrono::duration<double>(limit) + std::chrono::milliseconds(100);
  for (const auto start = std::chrono::steady_clock::now();; engine.wait_a_moment_for(connector.descriptor(), POLLIN)) {
    try {
      if (Descriptor socket = connector.advance(); socket.is_open()) return socket;
    } catch (const Error& error) {
      fail(ErrorClass::port, "the port is not open: {}", error.what());
    }
    if (std::chrono::steady_clock::now() - start > patience)
      fail(ErrorClass::port, "nobody has accepted the connection within {} s", seconds);
  }
}

}  // namespace

std::shared_ptr<Communicator> connect_over(Communicator& comm, int root, const std::function<Descriptor()>& reach) {
  comm.require_intra();
  if (!is_partner(comm, root)) fail_rank(comm, "root", root, ErrorClass::root);
  Descriptor socket;
  const Meeting meeting = meet(comm.team(), root, [&] {
    socket = reach();
    return swap_by_socket(comm.runtime().engine, socket.number());
  });
  auto child = make_child(comm, comm.members(), comm.rank(), meeting.remote);
  child->open(meeting.context);
  // This also links the two groups' first ranks, so that each job notices if the other dies.
  child->team().run(collective::barrier);
  return child;
}

// A caller that has hung up has given up waiting.
Descriptor wait_for_caller(messaging::Engine& engine, Listener& port, const std::function<void()>& check) {
  for (;; check()) {
    Descriptor socket = engine.wait_a_moment_for(port.descriptor(), POLLIN) ? port.admit() : Descriptor();
    if (pollfd state{socket.number(), POLLRDHUP, 0}; socket.is_open() && poll(&state, 1, 0) == 0) return socket;
  }
}

void meet_parent(Process& process) {
  OtherJobs& others = process.runtime().other_jobs;
  if (others.parent_port.empty()) return;
  const auto parent = connect_over(*process.runtime().world, 0,
                                   [&] { return call_port(process.runtime().engine, others.parent_port, nullptr); });
  parent->set_name("MPI_COMM_PARENT");
  others.parent = &*process.publish(parent);
}

namespace call {

using Comm = Handle<Communicator>;

void open_port(Process& process, Handle<Info> info, Text name) {
  info.or_null();
  const auto port = std::make_shared<Listener>();
  name.set(port->address().to_text());
  OtherJobs& others = process.runtime().other_jobs;
  const std::lock_guard lock(others.mutex);
  others.ports[port->address().to_text()] = port;
}

void close_port(Process& process, std::string_view name) {
  OtherJobs& others = process.runtime().other_jobs;
  const std::lock_guard lock(others.mutex);
  if (others.ports.erase(std::string(name)) == 0) fail_no_port(name);
}

void comm_accept(Process& process, const char* port_name, Handle<Info> info, int root, Comm comm, Out<Comm> result) {
  OtherJobs& others = process.runtime().other_jobs;
  result.set(process.publish(connect_over(*comm, root, [&] {
    info.or_null();
    const auto find_port = [&, name = required_text(port_name, "port_name")] {
      const std::lock_guard lock(others.mutex);
      const auto found = others.ports.find(name);
      if (found == others.ports.end()) fail_no_port(name);
      return found->second;
    };
    return wait_for_caller(process.runtime().engine, *find_port(), find_port);
  })));
}

void comm_connect(Process& process, const char* port_name, Handle<Info> info, int root, Comm comm, Out<Comm> result) {
  result.set(process.publish(connect_over(*comm, root, [&] {
    return call_port(process.runtime().engine, required_text(port_name, "port_name"), info.or_null());
  })));
}

void comm_join(Process& process, int descriptor, Out<Comm> result) {
  result.set(process.publish(connect_over(*process.runtime().self, 0, [&] {
    Descriptor socket(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (!socket.is_open()) fail(ErrorClass::arg, "fd is {}, which is no open descriptor", descriptor);
    return socket;
  })));
}

void comm_get_parent(Process& process, Out<Comm> parent) { parent.set(Comm(process.runtime().other_jobs.parent)); }

void publish_name(Process& process, std::string_view service, Handle<Info> info, std::string_view port) {
  info.or_null();
  Runtime& runtime = process.runtime();
  const std::string name = checked_service(service, port), value(port);
  if (runtime.other_jobs.names.publish(name, value)) {
    if (runtime.launcher->publish(name, value)) return;
    runtime.other_jobs.names.unpublish(name, value);
  }
  fail(ErrorClass::service, "\"{}\" is published already", name);
}

void unpublish_name(Process& process, std::string_view service, Handle<Info> info, std::string_view port) {
  info.or_null();
  const std::string name = checked_service(service);
  if (!process.runtime().other_jobs.names.unpublish(name, std::string(port)))
    fail(ErrorClass::service, "this process has not published that port as \"{}\"", name);
  process.runtime().launcher->unpublish(name);
}

void lookup_name(Process& process, std::string_view service, Handle<Info> info, Text port) {
  info.or_null();
  const std::string name = checked_service(service);
  auto value = process.runtime().launcher->look_up(name);
  if (!value) value = process.runtime().other_jobs.names.look_up(name);
  if (!value) fail(ErrorClass::name, "\"{}\" is not published in this job or on this host", name);
  port.set(*value);
}

}  // namespace call
}  // namespace weft::mpi
