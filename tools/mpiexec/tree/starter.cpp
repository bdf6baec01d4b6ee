#include "mpiexec/tree/starter.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include "common/executable.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "mpiexec/channel.hpp"

namespace weft::tools {
namespace {

constexpr size_t most_bytes_kept = 1000;
constexpr size_t most_lines_shown = 3;

}  // namespace

Words agent_command() { return {installation_prefix() + "/bin/mpiexec", std::string(agent_flag)}; }

Starter::Starter(const Words& command, const Environment& environment, const sigset_t& signal_mask, int input,
                 int output)
    : name_(base_name(command[0])) {
  const Executable executable = find_executable(command[0], environment);
  Channel errors = make_pipe();
  errors_ = nonblocking(std::move(errors.reader));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input < 0)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  else
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output < 0 ? errors.writer.number() : output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.writer.number(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signal_mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawn(&process_, executable.path.c_str(), &actions, &attributes, c_array(command).data(),
                                c_array(environment.entries()).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw executable.failure_to_execute(error);
}

void Starter::watch(Poller& poller) {
  if (errors_.is_open()) poller.watch(errors_.number(), POLLIN, [this] { read_errors(); });
}

void Starter::read_errors() {
  char buffer[64 << 10];
  const ssize_t size = read(errors_.number(), buffer, sizeof buffer);
  if (size == 0) errors_.close();
  if (size > 0) last_words_.append(buffer, size);
  if (last_words_.size() > most_bytes_kept) last_words_.erase(0, last_words_.size() - most_bytes_kept);
}

void Starter::process_ended(pid_t process, int wait_status) {
  if (process != process_ || wait_status_) return;
  wait_status_ = wait_status;
  read_errors();
}

void Starter::signal(int signal) const {
  if (is_running()) kill(process_, signal);
}

std::string Starter::report() const {
  std::string said = last_words_;
  std::erase(said, '\r');
  Words lines = split(said, '\n');
  if (lines.size() > most_lines_shown) lines.erase(lines.begin(), lines.end() - most_lines_shown);
  const std::string state = is_running()               ? "is still running"
                            : WIFEXITED(*wait_status_) ? text("exited with status {}", WEXITSTATUS(*wait_status_))
                                                       : text("was killed by signal {}", WTERMSIG(*wait_status_));
  return text("{} {}{}", name_, state, lines.empty() ? "" : text(" and said \"{}\"", join(lines, " / ")));
}

}  // namespace weft::tools
