#include "transport/ofi/address_probe.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <memory>
#include <sstream>

#include "base/error.hpp"
#include "base/random.hpp"

namespace weft::transport::ofi {
namespace {

using Clock = std::chrono::steady_clock;

// How long a working address waits for a better one that has not answered yet.
constexpr std::chrono::milliseconds grace(200);
// Strangers cannot use up the descriptors: while all seats are taken, newcomers wait in the kernel's queue. Nor can
// they keep them there: a caller that has been silent for too long makes way. If it is a friend, it calls again.
constexpr std::size_t most_callers = 64;
constexpr std::chrono::milliseconds patience_with_callers = 2 * grace;

// A socket that is bound or connecting, as `use` says. It is closed if that failed, and errno says why.
Descriptor open_socket(const std::string& address, const std::string& port,
                       int (*use)(int, const sockaddr*, socklen_t)) {
  const addrinfo hints{AI_NUMERICHOST | AI_NUMERICSERV, AF_UNSPEC, SOCK_STREAM};
  addrinfo* found = nullptr;
  errno = EINVAL;
  if (getaddrinfo(address.c_str(), port.c_str(), &hints, &found) != 0) return Descriptor();
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Descriptor result(socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (result.is_open() && use(result.number(), found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS)
    result.close();
  return result;
}

std::string port_of(const Descriptor& socket) {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  std::array<char, NI_MAXSERV> digits{};
  getsockname(socket.number(), reinterpret_cast<sockaddr*>(&own), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&own), size, nullptr, 0, digits.data(), digits.size(), NI_NUMERICSERV);
  return digits.data();
}

// A connection on which one word is expected.
struct Line {
  std::string address;
  Descriptor socket;
  std::string heard, failure, port;
  Clock::time_point start = Clock::now();

  bool is_waiting(const std::string& word) const { return socket.is_open() && heard != word; }

  void listen_for(const std::string& word) {
    if (!is_waiting(word)) return;
    std::array<char, 64> bytes;
    const ssize_t length = recv(socket.number(), bytes.data(), std::min(bytes.size(), word.size() - heard.size()), 0);
    if (length < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (length > 0) heard.append(bytes.data(), length);
    if (length > 0 && word.starts_with(heard)) return;
    failure = length < 0 ? std::strerror(errno) : "something else answered";
    socket.close();
  }

  void say(const std::string& word) const { send(socket.number(), word.data(), word.size(), MSG_NOSIGNAL); }
};

// The calls to the next node.
class Calls {
 public:
  explicit Calls(const std::string& invitation) {
    std::istringstream words(invitation);
    std::getline(std::getline(words, greeting_, ','), answer_, ',');
    for (std::string address, port; std::getline(std::getline(words, address, '/'), port, ',');)
      lines_.push_back(call(address, port));
  }

  bool has_succeeded() const { return has_succeeded_; }
  bool has_failed() const {
    return std::none_of(lines_.begin(), lines_.end(), [](const Line& line) { return line.socket.is_open(); });
  }

  void advance(std::vector<pollfd>& awaited) {
    if (answered_) return await_confirmation(awaited);
    bool may_improve = false;
    for (auto line = lines_.begin(); line != lines_.end() && !answered_; ++line) {
      line->listen_for(greeting_);
      if (line->is_waiting(greeting_)) {
        may_improve = true;
        awaited.push_back({line->socket.number(), POLLIN, 0});
      } else if (line->socket.is_open()) {
        settle_by_ = std::min(settle_by_, Clock::now() + grace);
        if (may_improve && Clock::now() < settle_by_) return;
        line->say(answer_);
        line->heard.clear();
        answered_ = &*line;
        await_confirmation(awaited);
      }
    }
  }

  std::string failures() const {
    std::string list;
    for (const Line& line : lines_) list += text("{}{} ({})", list.empty() ? "" : ", ", line.address, line.failure);
    return list;
  }

 private:
  static Line call(const std::string& address, const std::string& port) {
    Descriptor socket = open_socket(address, port, connect);
    std::string failure = socket.is_open() ? "no answer" : std::strerror(errno);
    return {address, std::move(socket), "", std::move(failure), port};
  }

  void await_confirmation(std::vector<pollfd>& awaited) {
    Line& line = *answered_;
    line.listen_for(greeting_);
    has_succeeded_ = line.heard == greeting_;
    if (!line.socket.is_open()) {
      line = call(line.address, line.port);
      answered_ = nullptr;
    }
    if (line.is_waiting(greeting_)) awaited.push_back({line.socket.number(), POLLIN, 0});
  }

  std::string greeting_, answer_;
  std::vector<Line> lines_;
  Line* answered_ = nullptr;
  Clock::time_point settle_by_ = Clock::time_point::max();
  bool has_succeeded_ = false;
};

}  // namespace

AddressProbe::AddressProbe(const std::vector<std::string>& addresses)
    : greeting_(text("{:016x}", random_number())),
      answer_(text("{:016x}", random_number())),
      invitation_(greeting_ + "," + answer_) {
  for (const std::string& address : addresses) {
    Descriptor socket = open_socket(address, "0", bind);
    if (!socket.is_open() || listen(socket.number(), SOMAXCONN) != 0) continue;
    invitation_ += text(",{}/{}", address, port_of(socket));
    listeners_.push_back({address, std::move(socket)});
  }
  if (listeners_.empty()) fail_with_errno("listen on any of this node's addresses");
}

AddressProbe::Result AddressProbe::run(const std::string& next_invitation, std::chrono::milliseconds limit) const {
  const Clock::time_point deadline = Clock::now() + limit;
  Calls calls(next_invitation);
  std::deque<Line> callers;
  Result result;
  for (std::vector<pollfd> awaited; Clock::now() < deadline; awaited.clear()) {
    calls.advance(awaited);
    for (Line& caller : callers) {
      caller.listen_for(answer_);
      if (caller.heard != answer_) continue;
      result.own_address = caller.address;
      caller.say(greeting_);
    }
    std::erase_if(callers, [&](const Line& caller) { return !caller.is_waiting(answer_); });
    for (const Listener& listener : listeners_) {
      if (callers.size() == most_callers && Clock::now() < callers.front().start + patience_with_callers) break;
      awaited.push_back({listener.socket.number(), POLLIN, 0});
      Descriptor socket(accept4(listener.socket.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!socket.is_open()) continue;
      if (callers.size() == most_callers) callers.pop_front();
      callers.push_back({listener.address, std::move(socket)});
      callers.back().say(greeting_);
    }
    for (const Line& caller : callers) awaited.push_back({caller.socket.number(), POLLIN, 0});
    if (calls.has_succeeded() ? result.own_address.has_value() : calls.has_failed()) break;
    poll(awaited.data(), awaited.size(), 20);
  }
  if (!calls.has_succeeded()) result.failures = calls.failures();
  return result;
}

}  // namespace weft::transport::ofi
