// An agent's side of the link to the host above it, which stands in for the launcher's streams and variables.
#pragma once

#include "common/environment.hpp"
#include "mpiexec/channel.hpp"
#include "mpiexec/tree/relay.hpp"

namespace weft::tools {

class Parent {
 public:
  Parent(Link link, Environment environment) : link_(std::move(link)), environment_(std::move(environment)) {}

  Link& link() { return link_; }
  const Environment& environment() const { return environment_; }
  int input() const { return input_.reader.number(); }
  int output() const { return output_.writer.number(); }
  int errors() const { return errors_.writer.number(); }

  void watch(Poller& poller) {
    link_.watch(poller);
    input_receiver_.watch(poller, &link_);
    output_sender_.watch(poller, link_);
    errors_sender_.watch(poller, link_);
  }

  void take_stream_message(const Message& message) {
    input_receiver_.take(message);
    output_sender_.take(message);
    errors_sender_.take(message);
  }

  void close_output() {
    output_.writer.close();
    errors_.writer.close();
  }
  bool has_sent_all_output() const { return output_sender_.has_ended() && errors_sender_.has_ended(); }

 private:
  Link link_;
  Environment environment_;
  Channel input_ = make_pipe(), output_ = make_pipe(), errors_ = make_pipe();
  StreamReceiver input_receiver_{STDIN_FILENO, std::move(input_.writer)};
  StreamSender output_sender_{STDOUT_FILENO, std::move(output_.reader)};
  StreamSender errors_sender_{STDERR_FILENO, std::move(errors_.reader)};
};

}  // namespace weft::tools
