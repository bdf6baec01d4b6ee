#include "base/gate.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cassert>
#include <cerrno>

namespace weft {
namespace {

// Takes the same time wherever they differ.
bool is_same_secret(std::string_view first, std::string_view second) {
  int difference = 0;
  for (std::size_t i = 0; i < first.size(); ++i) difference |= first[i] ^ second[i];
  return difference == 0;
}

}  // namespace

void Gate::guard(Descriptor listener) {
  events_.add(listener.number());
  listeners_.push_back(std::move(listener));
}

Descriptor Gate::admit() {
  Descriptor guest = admit_seated();
  for (std::size_t tried = 0; !guest.is_open() && tried < listeners_.size(); ++tried) {
    guest = admit_from(listeners_.front());
    // The listeners take turns at being first, so that a crowd at one does not shut out the others.
    if (guest.is_open() || tried + 1 < listeners_.size()) std::ranges::rotate(listeners_, listeners_.begin() + 1);
  }
  return guest;
}

Gate::Verdict Gate::hear(Caller& caller) const {
  std::string more(key_.size() - caller.heard.size(), '\0');
  const ssize_t length = recv(caller.socket.number(), more.data(), more.size(), 0);
  if (length < 0 && (errno == EAGAIN || errno == EINTR)) return Verdict::undecided;
  if (length <= 0) return Verdict::refused;
  caller.heard.append(more, 0, length);
  if (caller.heard.size() < key_.size()) return Verdict::undecided;
  return is_same_secret(caller.heard, key_) ? Verdict::admitted : Verdict::refused;
}

Descriptor Gate::admit_seated() {
  for (auto next = seated_.begin(); next != seated_.end();) {
    const auto caller = next++;
    const Verdict verdict = hear(*caller);
    if (verdict == Verdict::admitted) return unseat(caller);
    if (verdict == Verdict::refused) unseat(caller);
  }
  return Descriptor();
}

// It takes only so many at a time, or a stream of strangers could keep it here.
Descriptor Gate::admit_from(const Descriptor& listener) {
  for (std::size_t taken = 0; taken < seats; ++taken) {
    if (seated_.size() == seats && Clock::now() < seated_.front().arrival + patience) break;
    Caller caller{Descriptor(accept4(listener.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)), Clock::now()};
    if (!caller.socket.is_open()) {
      if (errno != EMFILE && errno != ENFILE) break;
      if (seated_.empty()) fail_with_errno("accept a connection");
      if (Clock::now() < seated_.front().arrival + patience) break;
      unseat(seated_.begin());
      continue;
    }
    const Verdict verdict = hear(caller);
    if (verdict == Verdict::admitted) return std::move(caller.socket);
    if (verdict == Verdict::refused) continue;
    if (seated_.size() == seats) unseat(seated_.begin());
    events_.add(caller.socket.number());
    seated_.push_back(std::move(caller));
    assert(seated_.size() <= seats);
  }
  return Descriptor();
}

Descriptor Gate::unseat(std::list<Caller>::iterator caller) {
  Descriptor socket = std::move(caller->socket);
  events_.remove(socket.number());
  seated_.erase(caller);
  return socket;
}

}  // namespace weft
