#include "mpiexec/tree/link.hpp"

#include <cstring>

#include "common/words.hpp"
#include "mpiexec/channel.hpp"
#include "mpiexec/tree/door.hpp"

namespace weft::tools {
namespace {

using namespace std::chrono_literals;

// Each side starts with this. What comes before it is from a login script.
constexpr std::string_view greeting = "\nweft link\n";

// A message is a sized string that holds its kind and its fields, which are sized strings too.
using Size = uint32_t;
// Far above a plan for a million ranks.
constexpr Size longest_message = 64 << 20;

[[noreturn]] void fail_damaged() {
  stop(exit_status::failed,
       "a message from another host is damaged: something else wrote to the launcher's connection");
}

void append_sized(std::string& bytes, std::string_view content) {
  const auto size = static_cast<Size>(content.size());
  bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(content);
}

std::optional<std::string_view> take_sized(std::string_view& bytes) {
  Size size = 0;
  if (bytes.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, bytes.data(), sizeof size);
  if (size > longest_message) fail_damaged();
  if (bytes.size() - sizeof size < size) return std::nullopt;
  const std::string_view content = bytes.substr(sizeof size, size);
  bytes.remove_prefix(sizeof size + size);
  return content;
}

}  // namespace

const std::string& Message::text(size_t field) const {
  if (field >= fields.size()) fail_damaged();
  return fields[field];
}

int Message::number(size_t field) const {
  const std::optional<int> value = parse_integer(text(field));
  if (!value) fail_damaged();
  return *value;
}

Link::Link(Descriptor from, Descriptor to, int timeout_seconds)
    : from_(nonblocking(std::move(from))),
      to_(nonblocking(std::move(to))),
      timeout_(timeout_seconds),
      outgoing_(greeting) {}

Link::Link(Descriptor socket, int timeout_seconds)
    : from_(nonblocking(std::move(socket))),
      to_(duplicate(from_.number())),
      timeout_(timeout_seconds),
      outgoing_(greeting) {}

Link::Link(const std::string& address, const std::string& key, int timeout_seconds)
    : Link(call(address), timeout_seconds) {
  outgoing_.insert(0, key);
  address_ = address;
  calls_left_ = Gate::most_calls - 1;
}

void Link::send(Kind kind, const Words& fields) {
  std::string message(1, static_cast<char>(kind));
  for (const std::string& field : fields) append_sized(message, field);
  append_sized(outgoing_, message);
}

void Link::set_timeout(int seconds) {
  timeout_ = std::chrono::seconds(seconds);
  next_beat_ = {};
}

void Link::watch(Poller& poller) {
  if (loss_) return;
  if (poller.now() >= next_beat_) beat();
  poller.wake_by(loss_ ? poller.now() : next_beat_);
  if (!outgoing_.empty() && to_.is_open()) poller.watch(to_.number(), POLLOUT, [this] { write_some(); });
  poller.watch(from_.number(), POLLIN, [this] { read_some(); });
}

void Link::beat() {
  const Clock::duration period = std::min<Clock::duration>(1s, Clock::duration(timeout_) / 4);
  next_beat_ = Clock::now() + period;
  send(Kind::heartbeat);
  silence_ += period;
  if (is_silent()) loss_ = text("no answer for {} s", timeout_.count());
}

void Link::read_some() {
  char buffer[64 << 10];
  const ssize_t size = read(from_.number(), buffer, sizeof buffer);
  if (loss_ || (size < 0 && errno == EAGAIN)) return;
  if (size <= 0) return end_with(size < 0 ? errno : 0);
  incoming_.erase(0, std::exchange(taken_, 0)).append(buffer, size);
  if (!is_established_) {
    const size_t at = incoming_.find(greeting);
    is_established_ = at != std::string::npos;
    taken_ = is_established_ ? at + greeting.size() : incoming_.size() - std::min(incoming_.size(), greeting.size());
  }
  if (is_established_) silence_ = {};
}

void Link::write_some() {
  const ssize_t size = write(to_.number(), outgoing_.data(), outgoing_.size());
  if (size >= 0) {
    if (!is_established_ && calls_left_ > 0) unanswered_.append(outgoing_, 0, size);
    outgoing_.erase(0, size);
  } else if (errno == EPIPE) {
    to_.close();  // The other side's last words may still be on their way.
  } else if (errno != EAGAIN) {
    end_with(errno);
  }
}

// Zero stands for an orderly end.
void Link::end_with(int error) {
  if (is_established_ || calls_left_ == 0 || (error != 0 && error != ECONNRESET)) {
    loss_ = error != 0 ? std::strerror(error) : "the connection closed";
    return;
  }
  --calls_left_;
  from_ = call(address_);
  to_ = duplicate(from_.number());
  outgoing_.insert(0, std::exchange(unanswered_, ""));
}

std::optional<Message> Link::receive() {
  while (is_established_) {
    std::string_view rest = std::string_view(incoming_).substr(taken_);
    std::optional<std::string_view> bytes = take_sized(rest);
    if (!bytes) break;
    taken_ = incoming_.size() - rest.size();
    if (bytes->empty() || static_cast<Kind>(bytes->front()) == Kind::heartbeat) continue;
    Message message{static_cast<Kind>(bytes->front())};
    bytes->remove_prefix(1);
    while (const auto field = take_sized(*bytes)) message.fields.emplace_back(*field);
    return message;
  }
  return std::nullopt;
}

}  // namespace weft::tools
