// Carries a standard stream over a link. Only so much is ever under way, so a slow reader holds up the writer but
// never the link's other messages.
#pragma once

#include "mpiexec/tree/link.hpp"

namespace weft::tools {

class StreamSender {
 public:
  StreamSender(int stream, Descriptor source) : stream_(stream), source_(std::move(source)) {}

  void watch(Poller& poller, Link& link);
  // Ignores messages that are not about its stream.
  void take(const Message& message);
  bool has_ended() const { return !source_.is_open(); }

 private:
  void send_some(Link& link);

  int stream_;
  Descriptor source_;
  size_t room_ = 256 << 10;
};

class StreamReceiver {
 public:
  StreamReceiver(int stream, Descriptor pipe);

  // The link is null once it is gone.
  void watch(Poller& poller, Link* link);
  // Ignores messages that are not about its stream.
  void take(const Message& message);
  // Closes the pipe once it has taken what has arrived.
  void end();
  bool has_ended() const { return !pipe_.is_open(); }

 private:
  void write_some(Link* link);

  int stream_;
  Descriptor pipe_;
  std::string pending_;
  bool is_ending_ = false;
};

}  // namespace weft::tools
