#include "mpiexec/debugging/status_server.hpp"

#include <algorithm>

#include "base/unix_socket.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "status/launchers.hpp"
#include "status/merged_stacks.hpp"

namespace weft::tools {
namespace {

// For hosts that are lost, or whose unwinders run to their limit.
constexpr std::chrono::seconds time_to_answer(15);

}  // namespace

StatusServer::StatusServer(const Plan& plan)
    : plan_(plan), socket_(listen_on_unix_socket(status_socket_of(getppid()))) {}

std::optional<int> StatusServer::take_question(Poller& poller) {
  if (answer_due_ && (std::ssize(stacks_) == plan_.size || poller.is_due(*answer_due_))) answer_askers();
  if (answer_due_ || !socket_.is_open()) return std::nullopt;
  if (!askers_.empty()) {
    answer_due_ = Clock::now() + time_to_answer;
    return ++question_;
  }
  poller.watch(socket_.number(), POLLIN, [this] {
    if (Descriptor asker(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC)); own_peer(asker))
      askers_.push_back(std::move(asker));
  });
  return std::nullopt;
}

void StatusServer::add(int question, Stack stack) {
  if (question == question_ && answer_due_) stacks_.push_back(std::move(stack));
}

void StatusServer::answer_askers() {
  std::ranges::stable_sort(stacks_, {}, &Stack::rank);
  const std::int64_t unseen = plan_.size - std::ssize(stacks_);
  const std::string answer =
      text("{}\n{}: {}, started by process {}\n{}{}", plan_.job_name,
           printable(std::string(base_name(plan_.programs[0].command[0]))), counted(plan_.size, "rank"), getppid(),
           draw_stack_tree(stacks_), unseen > 0 ? text("  No answer came for {}\n", counted(unseen, "rank")) : "");
  for (const Descriptor& asker : askers_)
    send(asker.number(), answer.data(), answer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  askers_.clear();
  stacks_.clear();
  answer_due_.reset();
}

}  // namespace weft::tools
