#include "bootstrap/pmi_wire.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <optional>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/host.hpp"
#include "base/unix_socket.hpp"
#include "bootstrap/daemon.hpp"
#include "bootstrap/environment.hpp"
#include "bootstrap/pmi_store.hpp"
#include "bootstrap/socket_message.hpp"

namespace weft::bootstrap {
namespace {

// Servers differ in the order of a reply's fields, and in which they leave out.
std::optional<std::string> field(const std::string& line, const std::string& name) {
  const std::size_t at = (" " + line).find(" " + name + "=");
  if (at == std::string::npos) return std::nullopt;
  const std::size_t start = at + name.size() + 1;
  return line.substr(start, line.find(' ', start) - start);
}

bool is_success(const std::string& reply) { return field(reply, "rc").value_or("0") == "0"; }

bool has_descriptor() { return !variable("PMI_FD").empty() && number_in_variable("PMI_FD") >= 0; }

bool adopt_socket(int socket) {
  struct stat file {};
  return fstat(socket, &file) == 0 && S_ISSOCK(file.st_mode) && fcntl(socket, F_SETFD, FD_CLOEXEC) == 0;
}

// A wrapper has closed the descriptor. Only Weft's mpiexec offers another way, and only for the one that it gave.
int connect_to_listener(int closed) {
  const std::string offer = variable(listener_variable), start = text("{}@", closed);
  Descriptor socket = offer.starts_with(start) ? connect_to_unix_socket(offer.substr(start.size())) : Descriptor();
  if (!socket.is_open())
    fail(ErrorClass::other, "the launcher's descriptor (PMI_FD={}) was closed by a program that started this one{}",
         closed, is_unclaimed(pmix_task) ? ". If an outer job left that variable, set WEFT_PMI=pmix" : "");
  return socket.release();
}

// The server is nearly always on this host, whose own name often does not resolve.
in_addr address_of(const std::string& host) {
  in_addr address{htonl(INADDR_LOOPBACK)};
  if (host == host_name() || inet_pton(AF_INET, host.c_str(), &address) == 1) return address;
  const addrinfo wanted{.ai_family = AF_INET};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &wanted, &found))
    fail(ErrorClass::other, "cannot find the host \"{}\" that PMI_PORT names: {}", host, gai_strerror(error));
  address = reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr;
  freeaddrinfo(found);
  return address;
}

int connect_to_port() {
  const std::string place = variable("PMI_PORT");
  const std::size_t colon = place.rfind(':');
  const int port = colon == std::string::npos ? 0 : to_number(place.substr(colon + 1), "the port in PMI_PORT");
  if (port <= 0 || port > UINT16_MAX) fail(ErrorClass::other, "PMI_PORT is \"{}\" but must be host:port", place);
  const sockaddr_in server{AF_INET, htons(port), address_of(place.substr(0, colon))};
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (TEMP_FAILURE_RETRY(connect(connection, reinterpret_cast<const sockaddr*>(&server), sizeof server)) != 0)
    fail_with_errno(text("reach the launcher at PMI_PORT={}", place));
  return connection;
}

class PmiWire final : public PmiStore {
 public:
  PmiWire() {
    if (has_descriptor())
      join_by_descriptor();
    else
      join_by_port();
    ask(greeting);
    store_ = ask("get_my_kvsname", "kvsname");
    if (is_wefts()) identity_.job_name = store_;
    const int application_number = to_number(ask("get_appnum", "appnum"), "appnum");
    set_surroundings(application_number, to_number(ask("get_universe_size", "size"), "size"));
    if (const Descriptor log = borrow("get_failure_log"); log.is_open())
      failure_log_ = std::make_unique<FailureLog>(log, identity_.size);
  }

  void fence() override { ask("barrier_in"); }
  void fence_survivors() override { ask(failure_log_ ? "barrier_in survivors=1" : "barrier_in"); }

  void finalize() override {
    ask("finalize");
    if (!is_wefts()) close(socket_);
  }

  bool resume() override {
    if (is_wefts()) ask(greeting);
    return is_wefts();
  }

  bool publish(const std::string& name, const std::string& value) override {
    return !is_wefts() || is_success(exchange(text("publish_name service={} port={}", to_hex(name), to_hex(value))));
  }
  void unpublish(const std::string& name) override {
    if (is_wefts()) ask(text("unpublish_name service={}", to_hex(name)));
  }
  std::optional<std::string> look_up(const std::string& name) override {
    const auto digits =
        is_wefts() ? field(exchange(text("lookup_name service={}", to_hex(name))), "port") : std::nullopt;
    return digits ? std::optional(from_hex(*digits)) : std::nullopt;
  }

  Descriptor borrow_socket() override { return borrow("get_socket"); }

  void abort(int exit_status) override {
    // Slurm would take two requests that arrive together for one. A request that waits longer has been read.
    const std::unique_lock turn(asking_, std::chrono::system_clock::now() + std::chrono::milliseconds(100));
    // Leaving before the launcher has acted could be reported as a crash.
    if (tell(text("abort exitcode={}", exit_status))) hangs_up_within(1000);
  }

  bool has_died() const override { return hangs_up_within(0); }

 private:
  static constexpr const char* greeting = "init pmi_version=1 pmi_subversion=1";

  bool is_wefts() const { return store_.starts_with("weft_"); }

  Descriptor borrow(const char* request) {
    if (is_wefts()) exchange(request);
    return Descriptor(attached_.release());
  }

  void join_by_descriptor() {
    set_place(number_in_variable("PMI_RANK"), number_in_variable("PMI_SIZE"));
    socket_ = number_in_variable("PMI_FD");
    if (!adopt_socket(socket_)) {
      socket_ = connect_to_listener(socket_);
      ask(text("initack pmiid={}", identity_.rank));
    }
    Daemon::behind(socket_).let_siblings_copy();
  }

  void join_by_port() {
    const int id = number_in_variable("PMI_ID");
    socket_ = connect_to_port();
    ask(text("initack pmiid={}", id));
    // Three lines follow, which set size, rank and debug.
    std::string fields;
    for (int line = 0; line < 3; ++line) fields += read_line() + " ";
    set_place(to_number(field(fields, "rank").value_or(""), "rank"),
              to_number(field(fields, "size").value_or(""), "size"));
    Daemon::that_set("PMI_PORT").let_siblings_copy();
  }

  void put_entry(const std::string& name, const std::string& value) override {
    ask(text("put kvsname={} key={} value={}", store_, name, value));
  }
  std::string get_entry(int, const std::string& name) override {
    return ask(text("get kvsname={} key={}", store_, name), "value");
  }
  std::string process_mapping() override {
    const std::string reply = exchange(text("get kvsname={} key=PMI_process_mapping", store_));
    return is_success(reply) ? field(reply, "value").value_or("") : "";
  }

  bool hangs_up_within(int milliseconds) const {
    pollfd state{socket_, POLLRDHUP, 0};
    return poll(&state, 1, milliseconds) > 0 && (state.revents & (POLLHUP | POLLRDHUP)) != 0;
  }

  // Slurm takes each read as one request, so a request is one write.
  bool tell(const std::string& request) const {
    const std::string line = "cmd=" + request + "\n";
    return TEMP_FAILURE_RETRY(send(socket_, line.data(), line.size(), MSG_NOSIGNAL)) == std::ssize(line);
  }

  std::string read_line() {
    while (unread_.find('\n') == std::string::npos) {
      std::array<char, 1024> block;
      SocketMessage<int> message(block.data(), block.size());
      const ssize_t length = message.receive(socket_);
      if (length == 0) fail(ErrorClass::other, "the launcher has gone away");
      if (length < 0) fail_with_errno("read from the launcher");
      if (const int* descriptor = message.attachment(SCM_RIGHTS)) attached_ = Descriptor(*descriptor);
      unread_.append(block.data(), length);
    }
    std::string line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    return line;
  }

  std::string exchange(const std::string& request) {
    const std::lock_guard turn(asking_);
    if (!tell(request)) fail_with_errno("write to the launcher");
    return read_line();
  }

  std::string ask(const std::string& request, const char* wanted = "cmd") {
    const std::string reply = exchange(request);
    const auto value = field(reply, wanted);
    if (!value || !is_success(reply))
      fail(ErrorClass::other, "the launcher answered \"{:.100}\" with \"{}\"", request, reply);
    return *value;
  }

  // Open until finalize or exit: a launcher that saw it close could end the job before a failing rank has said why.
  int socket_ = -1;
  std::timed_mutex asking_;
  std::string unread_;
  Descriptor attached_;  // To the last reply.
  std::string store_;
};

}  // namespace

bool is_pmi_wire_offered() { return has_descriptor() || is_unclaimed(pmi_port_task); }

std::unique_ptr<Launcher> connect_by_pmi_wire() { return std::make_unique<PmiWire>(); }

}  // namespace weft::bootstrap
