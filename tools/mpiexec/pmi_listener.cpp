#include "mpiexec/pmi_listener.hpp"

#include "base/random.hpp"
#include "base/unix_socket.hpp"
#include "common/words.hpp"

namespace weft::tools {

PmiListener::PmiListener(Admit admit)
    : admit_(std::move(admit)), name_(text("weft-pmi-{:x}", random_number())), socket_(listen_on_unix_socket(name_)) {}

void PmiListener::watch(Poller& poller) {
  if (socket_.is_open()) poller.watch(socket_.number(), POLLIN, [this] { accept_caller(); });
  callers_.remove_if([](const Descriptor& caller) { return !caller.is_open(); });
  for (Descriptor& caller : callers_) poller.watch(caller.number(), POLLIN, [this, &caller] { hear(caller); });
}

void PmiListener::accept_caller() {
  Descriptor caller(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!caller.is_open() && errno != EAGAIN && errno != ECONNABORTED) fail_with_errno("take a rank's call");
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(caller.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
    callers_.push_back(std::move(caller));
}

// The greeting is one write, and the caller waits for its answer.
void PmiListener::hear(Descriptor& caller) {
  constexpr std::string_view greeting = "cmd=initack pmiid=";
  char buffer[64];
  const std::string_view line(buffer, std::max<ssize_t>(recv(caller.number(), buffer, sizeof buffer, MSG_DONTWAIT), 0));
  Descriptor socket(caller.release());
  if (!line.starts_with(greeting) || !line.ends_with('\n')) return;
  if (const auto rank = parse_integer(line.substr(greeting.size(), line.size() - greeting.size() - 1)))
    admit_(*rank, std::move(socket));
}

}  // namespace weft::tools
