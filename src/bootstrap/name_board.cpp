#include "bootstrap/name_board.hpp"

#include <sys/eventfd.h>

#include <array>

#include "base/signals.hpp"
#include "base/unix_socket.hpp"

namespace weft::bootstrap {
namespace {

bool is_own_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

}  // namespace

NameBoard::~NameBoard() {
  if (!thread_.joinable()) return;
  eventfd_write(end_.number(), 1);
  thread_.join();
}

std::vector<std::string> NameBoard::socket_names(const std::string& name) const {
  const std::string for_all = text("weft-name-{}-{:x}", geteuid(), std::hash<std::string>()(name));
  return {text("{}-{:x}", for_all, family_), for_all};
}

bool NameBoard::publish(const std::string& name, const std::string& value) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) {
    end_ = Descriptor(eventfd(0, EFD_CLOEXEC));
    events_.emplace().add(end_.number());
    thread_ = start_thread([this] { answer_callers(); });
  }
  Entry entry{value};
  for (const std::string& socket_name : socket_names(name)) {
    Descriptor socket = listen_on_unix_socket(socket_name);
    if (!socket.is_open() && errno != EADDRINUSE) fail_with_errno("publish a name");
    if (!socket.is_open()) break;
    events_->add(entry.sockets.emplace_back(std::move(socket)).number());
  }
  return !entry.sockets.empty() && entries_.emplace(name, std::move(entry)).second;
}

bool NameBoard::unpublish(const std::string& name, const std::string& value) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry == entries_.end() || entry->second.value != value) return false;
  for (const Descriptor& socket : entry->second.sockets) events_->remove(socket.number());
  entries_.erase(entry);
  return true;
}

void NameBoard::answer_callers() {
  while (events_->ready(-1) != std::vector{end_.number()}) {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, entry] : entries_)
      for (const Descriptor& socket : entry.sockets)
        if (const Descriptor caller(accept4(socket.number(), nullptr, nullptr, SOCK_CLOEXEC)); is_own_user(caller))
          send(caller.number(), entry.value.data(), entry.value.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
}

std::optional<std::string> NameBoard::look_up(const std::string& name) const {
  for (const std::string& socket_name : socket_names(name)) {
    const Descriptor socket = connect_to_unix_socket(socket_name);
    std::array<char, 1024> value;
    const ssize_t length =
        is_own_user(socket) ? TEMP_FAILURE_RETRY(recv(socket.number(), value.data(), value.size(), MSG_WAITALL)) : 0;
    if (length > 0) return std::string(value.data(), length);
  }
  return std::nullopt;
}

}  // namespace weft::bootstrap
