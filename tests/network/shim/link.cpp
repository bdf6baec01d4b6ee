#include "link.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace shim {
namespace {

// The kernel's own names for sockets have a zero and five digits.
constexpr socklen_t name_length = 6, address_length = sizeof(sa_family_t) + name_length;

std::size_t messages_sent = 0;

}  // namespace

Link::Link(const Domain& domain, std::function<void(Packet)> on_packet, std::function<void()> on_wake)
    : is_unplugged_(domain.card.has("unplugged")),
      on_packet_(std::move(on_packet)),
      on_wake_(std::move(on_wake)),
      socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      bell_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)),
      address_{{}, domain.job, domain.wire} {
  sockaddr_un own{AF_UNIX};
  socklen_t length = sizeof own;
  const int room = 4 * largest_message;
  setsockopt(socket_, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  demand(bind(socket_, reinterpret_cast<sockaddr*>(&own), sizeof(sa_family_t)) == 0 &&
             getsockname(socket_, reinterpret_cast<sockaddr*>(&own), &length) == 0 && length == address_length,
         "the shim needs a socket");
  std::memcpy(address_.socket.data(), own.sun_path, name_length);

  // A real card is no thread of the program: it takes no signals, and has the name of Weft's own threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = std::thread(&Link::run, this);
  pthread_setname_np(thread_.native_handle(), "weft:helper");
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Link::unplug() {
  {
    const std::lock_guard lock(the_lock);
    is_ending_ = true;
  }
  wake();
  thread_.join();
}

Link::~Link() {
  close(socket_);
  close(bell_);
}

void Link::wake() const { eventfd_write(bell_, 1); }

bool Link::is_cut() const {
  static const std::size_t limit = number_in("SHIM_CUT_AFTER", SIZE_MAX);
  return is_unplugged_ || messages_sent > limit;
}

void Link::send(const Address& to, Packet packet) {
  messages_sent += packet.head.kind == Packet::Kind::message;
  if (is_cut() || to.wire != address_.wire) return;
  packet.head.from = address_;
  const bool was_idle = outboxes_.empty();
  outboxes_[to].push_back(std::move(packet));
  flush();
  if (was_idle && !outboxes_.empty()) wake();
}

void Link::flush() {
  std::vector<Packet::Head> bounced;
  for (auto& [to, packets] : outboxes_) {
    sockaddr_un peer{AF_UNIX};
    std::memcpy(peer.sun_path, to.socket.data(), name_length);
    for (; !packets.empty(); packets.pop_front()) {
      Packet& packet = packets.front();
      std::array parts{iovec{&packet.head, sizeof packet.head}, iovec{packet.payload.data(), packet.payload.size()}};
      const msghdr message{&peer, address_length, parts.data(), parts.size()};
      if (sendmsg(socket_, &message, MSG_NOSIGNAL) >= 0) continue;
      if (errno == EAGAIN || errno == ENOBUFS) break;
      demand(errno == ECONNREFUSED, "the shim's socket must take a packet");
      if (packet.head.operation && packet.head.kind != Packet::Kind::done)
        bounced.push_back({.kind = Packet::Kind::done, .operation = packet.head.operation, .error = FI_EIO});
    }
  }
  std::erase_if(outboxes_, [](const auto& outbox) { return outbox.second.empty(); });
  for (const Packet::Head& head : bounced) on_packet_({head});
}

void Link::run() {
  std::vector<char> bytes(sizeof(Packet::Head) + largest_message);
  std::unique_lock lock(the_lock);
  for (int last_tries = 1000; !is_ending_ || (!outboxes_.empty() && last_tries-- > 0);) {
    // Nothing tells when a full peer has room again.
    constexpr timespec moment{0, 200'000};
    const timespec* const timeout = outboxes_.empty() ? nullptr : &moment;
    lock.unlock();
    std::array awaited{pollfd{socket_, POLLIN}, pollfd{bell_, POLLIN}};
    ppoll(awaited.data(), awaited.size(), timeout, nullptr);
    eventfd_t rings;
    if (awaited[1].revents) eventfd_read(bell_, &rings);
    const ssize_t length = recv(socket_, bytes.data(), bytes.size(), 0);
    lock.lock();
    if (length >= static_cast<ssize_t>(sizeof(Packet::Head)) && !is_cut() && !is_ending_) {
      Packet packet{{}, {bytes.data() + sizeof(Packet::Head), bytes.data() + length}};
      std::memcpy(&packet.head, bytes.data(), sizeof packet.head);
      on_packet_(std::move(packet));
    }
    if (!is_ending_) on_wake_();
    flush();
  }
}

}  // namespace shim
