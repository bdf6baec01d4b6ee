#include "mpiexec/pmi_connection.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "bootstrap/socket_message.hpp"
#include "common/words.hpp"
#include "redirect/sonames.hpp"

namespace weft::tools {
namespace {

constexpr size_t longest_request = 8192;

std::string field(std::string_view request, std::string_view name) {
  const std::string start = text("{}=", name);
  for (const std::string& word : split(request, ' '))
    if (word.starts_with(start)) return word.substr(start.size());
  return "";
}

// An exit status has eight bits, and a failure must not wrap round to success.
int status_of_abort(int code) { return code != 0 && code % 256 == 0 ? exit_status::failed : code & 255; }

}  // namespace

void PmiConnection::serve() {
  while (socket_.is_open()) {
    char buffer[4096];
    const ssize_t size = recv(socket_.number(), buffer, sizeof buffer, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) {
      hang_up();
      continue;
    }
    received_.append(buffer, size);
    for (size_t end; socket_.is_open() && (end = received_.find('\n')) != std::string::npos;) {
      answer(std::string_view(received_).substr(0, end));
      received_.erase(0, end + 1);
    }
    if (received_.size() > longest_request) reject("wrote something other than a PMI request to PMI_FD");
  }
}

void PmiConnection::answer(std::string_view request) {
  const std::string command = field(request, "cmd");
  if (command == "init") {
    if (const std::string version = field(request, "pmi_version"); version != "1")
      return reject(text("asked for PMI version {}, but mpiexec speaks version 1", version));
    stage_ = PmiStage::initialized;
    reply("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0");
  } else if (command == "get_maxes") {
    reply("cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024");
  } else if (command == "get_appnum") {
    reply(text("cmd=appnum rc=0 appnum={}", job_.plan().program_of(rank_)));
  } else if (command == "get_universe_size") {
    reply(text("cmd=universe_size rc=0 size={}", job_.plan().universe_size));
  } else if (command == "get_my_kvsname") {
    reply(text("cmd=my_kvsname rc=0 kvsname={}", job_.plan().job_name));
  } else if (command == "put") {
    job_.put(field(request, "key"), field(request, "value"));
    reply("cmd=put_result rc=0");
  } else if (command == "get") {
    job_.get(field(request, "key"), [this](const Job::Value& value) {
      reply(value ? "cmd=get_result rc=0 value=" + *value : "cmd=get_result rc=1 msg=key_not_found");
    });
  } else if (is_one_of(command, {"publish_name", "unpublish_name", "lookup_name"})) {
    const std::string result = command.substr(0, command.find('_'));
    job_.serve_name({command, field(request, "service"), field(request, "port")},
                    [this, result](const Job::Value& value) {
                      reply(text("cmd={}_result rc={}", result, value ? "0 port=" + *value : "1"));
                    });
  } else if (command == "get_socket") {
    // See Launcher::borrow_socket. A rank that gets none makes its own.
    lend("socket", Descriptor(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
  } else if (command == "get_failure_log") {
    has_met_weft_ = true;
    lend("failure_log", job_.failure_log_file());
  } else if (command == "barrier_in" && !in_barrier_) {
    in_barrier_ = true;
    if (field(request, "survivors").empty()) job_.note_waiting_rank();
    job_.enter_barrier(rank_);
  } else if (command == "finalize") {
    stage_ = PmiStage::finalized;
    reply("cmd=finalize_ack rc=0");
  } else if (command == "abort") {
    stage_ = PmiStage::aborted;
    job_.fail({status_of_abort(parse_integer(field(request, "exitcode")).value_or(exit_status::failed))});
  } else if (request.starts_with(redirect::refusal_request)) {
    const std::string library = field(request, "library");
    job_.fail_rank(rank_, exit_status::failed, library + redirect::advice_for(library.c_str()));
  } else {
    reject(text("sent a PMI request that mpiexec cannot serve: \"{:.80}\"", request));
  }
}

void PmiConnection::leave_barrier() {
  in_barrier_ = false;
  reply("cmd=barrier_out rc=0");
}

void PmiConnection::admit(Descriptor caller) {
  serve();
  if (set_aside_ || stage_ == PmiStage::initialized) {
    constexpr std::string_view refusal = "cmd=initack rc=1 msg=another_program_of_this_rank_is_in_MPI\n";
    send(caller.number(), refusal.data(), refusal.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return;
  }
  set_aside_ = std::exchange(socket_, std::move(caller));
  reply("cmd=initack rc=0");
}

void PmiConnection::lend(std::string_view what, const Descriptor& lent) {
  const std::string line = text("cmd={} rc=0\n", what);
  bootstrap::SocketMessage<int> message(line.data(), line.size());
  if (message.send_with(lent.number(), socket_.number(), MSG_DONTWAIT) < 0) reply(text("cmd={} rc=1", what));
}

void PmiConnection::hang_up() {
  socket_.close();
  received_.clear();
  if (set_aside_) socket_ = std::move(*set_aside_);
  set_aside_.reset();
}

void PmiConnection::reply(const std::string& line) {
  const std::string bytes = line + "\n";
  // A rank that has gone is reported when it is reaped.
  if (send(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 && errno == EAGAIN)
    reject("does not read the replies to its PMI requests");
}

void PmiConnection::reject(std::string_view cause) {
  job_.fail_rank(rank_, exit_status::failed, cause);
  socket_.close();
}

}  // namespace weft::tools
