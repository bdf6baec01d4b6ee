#include "bootstrap/pmi_wire.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "base/error.hpp"
#include "bootstrap/pmi_store.hpp"

namespace weft::bootstrap {
namespace {

int to_number(std::string_view word, std::string_view what) {
  int number = 0;
  const auto result = std::from_chars(word.begin(), word.end(), number);
  if (result.ec != std::errc() || result.ptr != word.end())
    fail(ErrorClass::other, "the launcher gave \"{}\" for {}, which is not a number", word, what);
  return number;
}

int number_in_environment(const char* name) {
  const char* value = std::getenv(name);
  if (!value) fail(ErrorClass::other, "the launcher set PMI_FD but not {}", name);
  return to_number(value, name);
}

// Servers differ in the order of a reply's fields, and in which they leave out.
std::optional<std::string> field(const std::string& line, const std::string& name) {
  const std::size_t at = (" " + line).find(" " + name + "=");
  if (at == std::string::npos) return std::nullopt;
  const std::size_t start = at + name.size() + 1;
  return line.substr(start, line.find(' ', start) - start);
}

bool is_success(const std::string& reply) { return field(reply, "rc").value_or("0") == "0"; }

class PmiWire final : public PmiStore {
 public:
  explicit PmiWire(int socket) : socket_(socket) {
    if (fcntl(socket_, F_SETFD, FD_CLOEXEC) != 0)
      fail(ErrorClass::other, "the launcher's descriptor (PMI_FD={}) was closed by a program that started this one",
           socket_);
    identity_.rank = number_in_environment("PMI_RANK");
    identity_.size = number_in_environment("PMI_SIZE");
    if (identity_.rank < 0 || identity_.rank >= identity_.size)
      fail(ErrorClass::other, "the launcher set PMI_RANK={} and PMI_SIZE={}", identity_.rank, identity_.size);
    let_siblings_copy();
    ask("init pmi_version=1 pmi_subversion=1");
    store_ = ask("get_my_kvsname", "kvsname");
    identity_.application_number = std::max(0, to_number(ask("get_appnum", "appnum"), "appnum"));
    identity_.universe_size = std::max(identity_.size, to_number(ask("get_universe_size", "size"), "size"));
  }

  void fence() override { ask("barrier_in"); }

  void finalize() override {
    ask("finalize");
    close(socket_);
  }

  void abort(int exit_status) override {
    if (!tell(text("abort exitcode={}", exit_status))) return;
    // Leaving before the launcher has acted could be reported as a crash.
    pollfd ending{socket_, POLLIN, 0};
    poll(&ending, 1, 1000);
  }

  bool has_died() const override {
    pollfd state{socket_, POLLRDHUP, 0};
    return poll(&state, 1, 0) > 0 && (state.revents & (POLLHUP | POLLRDHUP)) != 0;
  }

 private:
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

  // Under Yama a process may read only its descendants' memory. This extends that to whatever the launcher started.
  void let_siblings_copy() const {
    ucred launcher{};
    socklen_t size = sizeof launcher;
    if (getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &launcher, &size) == 0) prctl(PR_SET_PTRACER, launcher.pid);
  }

  // Slurm takes each read as one request, so a request is one write.
  bool tell(const std::string& request) const {
    const std::string line = "cmd=" + request + "\n";
    return TEMP_FAILURE_RETRY(send(socket_, line.data(), line.size(), MSG_NOSIGNAL)) == std::ssize(line);
  }

  std::string read_line() const {
    std::string line;
    while (!line.ends_with('\n')) {
      std::array<char, 1024> block;
      const ssize_t length = TEMP_FAILURE_RETRY(read(socket_, block.data(), block.size()));
      if (length == 0) fail(ErrorClass::other, "the launcher has gone away");
      if (length < 0) fail_with_errno("read from the launcher");
      line.append(block.data(), length);
    }
    line.pop_back();
    return line;
  }

  std::string exchange(const std::string& request) const {
    if (!tell(request)) fail_with_errno("write to the launcher");
    return read_line();
  }

  std::string ask(const std::string& request, const char* wanted = "cmd") const {
    const std::string reply = exchange(request);
    const auto value = field(reply, wanted);
    if (!value || !is_success(reply))
      fail(ErrorClass::other, "the launcher answered \"{}\" with \"{}\"", request, reply);
    return *value;
  }

  int socket_;
  std::string store_;
};

}  // namespace

std::unique_ptr<Launcher> connect_by_pmi_wire() {
  const char* variable = std::getenv("PMI_FD");
  const int socket = variable ? to_number(variable, "PMI_FD") : -1;
  if (socket < 0) return nullptr;
  auto launcher = std::make_unique<PmiWire>(socket);
  // An MPI program that this rank starts is a job of its own.
  setenv("PMI_FD", "-1", 1);
  return launcher;
}

}  // namespace weft::bootstrap
