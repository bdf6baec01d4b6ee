// Messages between a host and its parent in the launcher's tree, over a remote shell's streams or a socket.
// Nothing here blocks. Each side sends a heartbeat, so silence means that the other is lost.
#pragma once

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "common/failure.hpp"
#include "mpiexec/poller.hpp"

namespace weft::tools {

// With the fields of each.
enum class Kind : char {
  heartbeat,
  stream_bytes,  // stream, bytes; no bytes at the end
  stream_room,   // stream, number of bytes
  ranks_lost,    // their numbers
  // Towards the launcher:
  present,       // host, port
  put,           // key, value
  get,           // key
  name_request,  // see Job::serve_name
  one_in_barrier,
  all_in_barrier,
  departure,          // message
  failure,            // status, message
  tolerated_failure,  // the same, of a rank that the others outlive
  standing,           // see survey.hpp
  surveyed,           // whether all ranks are still, their balance of packets
  started,            // see debugging/mpir.hpp
  sight,              // the number of a question, and see debugging/sight.hpp
  ranks_ended,
  done,
  // Away from it:
  plan,         // see plan_coding.hpp
  value,        // key, and the value if there is one
  name_answer,  // the value if there is one
  barrier_opens,
  signal,    // number
  survey,    // whether the standings are wanted
  question,  // its number
  time_is_up,
  debugger_is_ready,
  job_succeeded,
  job_failed,
};

struct Message {
  Kind kind;
  Words fields;

  // These fail if the message has no such field.
  const std::string& text(size_t field) const;
  int number(size_t field) const;
};

class Link {
 public:
  Link(Descriptor from, Descriptor to, int timeout_seconds);
  Link(Descriptor socket, int timeout_seconds);
  // Calls the Door at HOST:PORT, and again if that hangs up before it has answered.
  Link(const std::string& address, const std::string& key, int timeout_seconds);

  void send(Kind kind, const Words& fields = {});
  void watch(Poller& poller);
  std::optional<Message> receive();

  void set_timeout(int seconds);
  // Whether the other side has ever answered.
  bool is_established() const { return is_established_; }
  // Why nothing more will arrive, if that is so.
  const std::optional<std::string>& loss() const { return loss_; }
  bool is_silent() const { return silence_ > timeout_; }

 private:
  void read_some();
  void write_some();
  void beat();
  void end_with(int error);

  Descriptor from_, to_;
  std::chrono::seconds timeout_;
  std::string outgoing_, incoming_;
  std::string address_;
  std::string unanswered_;  // What this call has sent, until the link is established.
  int calls_left_ = 0;
  size_t taken_ = 0;  // Of incoming_.
  bool is_established_ = false;
  Time next_beat_;
  // Counted in our own beats, so that a job that was suspended as a whole does not time out.
  Clock::duration silence_{};
  std::optional<std::string> loss_;
};

}  // namespace weft::tools
