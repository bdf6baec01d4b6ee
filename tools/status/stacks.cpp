#include "status/stacks.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "base/descriptor.hpp"
#include "base/memory_file.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"

namespace weft::tools {
namespace {

// Returns what it has printed on standard output and error, and whether it succeeded.
std::pair<std::string, bool> run_unwinder(const std::string& input, std::chrono::milliseconds limit) {
  const Descriptor from = make_memory_file("weft-stack-requests", input), to = make_memory_file("weft-stacks");
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("make a pipe");
  // The pipe closes when the unwinder ends.
  const Descriptor end_of_life(ends[0]);
  Descriptor life(ends[1]);

  const Words command{installation_prefix() + "/lib/weft/unwind"};
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, from.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, to.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, to.number(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&streams, life.number(), STDERR_FILENO + 1);
  pid_t child = 0;
  errno = posix_spawn(&child, command[0].c_str(), &streams, nullptr, c_array(command).data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (errno != 0) fail_with_errno("start " + command[0]);
  life.close();

  pollfd ended{end_of_life.number(), POLLIN, 0};
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, static_cast<int>(limit.count()))) <= 0) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  return {contents_of(to), status == 0};
}

}  // namespace

std::vector<Stack> read_stacks(const std::vector<StackRequest>& requests, std::chrono::milliseconds limit) {
  if (requests.empty()) return {};
  std::string reason;
  try {
    const auto [output, has_succeeded] = run_unwinder(Coder::encode(requests), limit);
    if (has_succeeded) return Coder::decode<std::vector<Stack>>(output);
    reason = output.empty() ? "the unwinder did not finish" : printable(output.substr(0, output.find('\n')));
  } catch (const Error& error) {
    reason = error.what();
  }
  std::vector<Stack> stacks;
  stacks.reserve(requests.size());
  for (const StackRequest& request : requests) stacks.push_back({request.rank, {text("no stack: {}", reason)}});
  return stacks;
}

}  // namespace weft::tools
