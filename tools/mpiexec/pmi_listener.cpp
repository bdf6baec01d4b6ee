#include "mpiexec/pmi_listener.hpp"

#include "base/random.hpp"
#include "base/unix_socket.hpp"
#include "common/words.hpp"
#include "redirect/crash.hpp"
#include "status/launchers.hpp"

namespace weft::tools {

PmiListener::PmiListener(Admit admit)
    : admit_(std::move(admit)), name_(text("weft-pmi-{:x}", random_number())), socket_(listen_on_unix_socket(name_)) {}

void PmiListener::watch(Poller& poller) {
  if (socket_.is_open()) poller.watch(socket_.number(), POLLIN, [this] { accept_callers(); });
  callers_.remove_if([](const Descriptor& caller) { return !caller.is_open(); });
  for (Descriptor& caller : callers_) poller.watch(caller.number(), POLLIN, [this, &caller] { hear(caller); });
}

void PmiListener::accept_callers() {
  for (Descriptor caller; (caller = Descriptor(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC))).is_open();)
    if (own_peer(caller)) callers_.push_back(std::move(caller));
  if (errno != EAGAIN && errno != ECONNABORTED) fail_with_errno("take a rank's call");
}

// The greeting is one write, and the caller waits for its answer.
void PmiListener::hear(Descriptor& caller) {
  constexpr std::string_view greeting = "cmd=initack pmiid=";
  char buffer[128];
  const std::string_view line(buffer, std::max<ssize_t>(recv(caller.number(), buffer, sizeof buffer, MSG_DONTWAIT), 0));
  Descriptor socket(caller.release());
  if (const Words words = split(line, ' '); words.size() == 4 && words[0] == redirect::crash_request) {
    const auto address = [&](int word) { return std::strtoull(words[word].c_str(), nullptr, 10); };
    const StackRequest request{parse_integer(words[1]).value_or(-1), own_peer(socket).value_or(0), address(2),
                               address(3)};
    return crashes_.push_back({request, std::move(socket)});
  }
  if (!line.starts_with(greeting) || !line.ends_with('\n')) return;
  if (const auto rank = parse_integer(line.substr(greeting.size(), line.size() - greeting.size() - 1)))
    admit_(*rank, std::move(socket));
}

}  // namespace weft::tools
