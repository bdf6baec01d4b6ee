#include "mpiexec/tree/relay.hpp"

#include "mpiexec/channel.hpp"

namespace weft::tools {

void StreamSender::watch(Poller& poller, Link& link) {
  if (source_.is_open() && room_ > 0) poller.watch(source_.number(), POLLIN, [this, &link] { send_some(link); });
}

void StreamSender::take(const Message& message) {
  if (message.kind == Kind::stream_room && message.number(0) == stream_) room_ += message.number(1);
}

void StreamSender::send_some(Link& link) {
  char buffer[64 << 10];
  const ssize_t result = read(source_.number(), buffer, std::min(sizeof buffer, room_));
  if (result < 0 && errno == EAGAIN) return;
  const size_t size = std::max<ssize_t>(result, 0);
  link.send(Kind::stream_bytes, {std::to_string(stream_), std::string(buffer, size)});
  room_ -= size;
  if (size == 0) source_.close();
}

StreamReceiver::StreamReceiver(int stream, Descriptor pipe) : stream_(stream), pipe_(nonblocking(std::move(pipe))) {}

void StreamReceiver::watch(Poller& poller, Link* link) {
  if (pipe_.is_open() && !pending_.empty()) poller.watch(pipe_.number(), POLLOUT, [this, link] { write_some(link); });
}

void StreamReceiver::take(const Message& message) {
  if (message.kind != Kind::stream_bytes || message.number(0) != stream_) return;
  pending_ += message.text(1);
  if (message.fields[1].empty()) end();
}

void StreamReceiver::end() {
  is_ending_ = true;
  if (pending_.empty()) pipe_.close();
}

void StreamReceiver::write_some(Link* link) {
  const ssize_t size = write(pipe_.number(), pending_.data(), pending_.size());
  if (size < 0) {
    if (errno != EAGAIN) pipe_.close();
    return;
  }
  pending_.erase(0, size);
  if (link) link->send(Kind::stream_room, {std::to_string(stream_), std::to_string(size)});
  if (is_ending_) end();
}

}  // namespace weft::tools
