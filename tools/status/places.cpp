#include "status/places.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "base/descriptor.hpp"
#include "common/words.hpp"

namespace weft::tools {
namespace {

// Code from headers lies in the program's file, but is not where the user would look.
bool is_from_header(const std::string& function, const std::string& line) {
  return function.find("upcxx::") != std::string::npos || line.find("/include/upcxx/") != std::string::npos;
}

}  // namespace

// A function and a line for the call, and the same for each call that it was inlined into.
Words Places::ask_addr2line(const diagnosis::Frame& frame) const {
  int ends[2];
  if (std::chrono::steady_clock::now() > deadline_ || pipe2(ends, O_CLOEXEC) != 0) return {};
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  const Words command{"addr2line", "-Cfi", "--exe=" + frame.file, text("{:#x}", frame.address)};
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, writer.number(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &streams, nullptr, c_array(command).data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) return {};
  writer.close();

  std::string answer;
  for (ssize_t size = 1; size > 0 && std::chrono::steady_clock::now() < deadline_;) {
    pollfd readable{reader.number(), POLLIN, 0};
    char block[4096];
    if (poll(&readable, 1, 100) > 0 && (size = read(reader.number(), block, sizeof block)) > 0)
      answer.append(block, size);
  }
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return split(answer, '\n');
}

std::string Places::describe(const std::vector<diagnosis::Frame>& frames) const {
  for (const diagnosis::Frame& frame : frames) {
    Words answer = ask_addr2line(frame);
    if (answer.size() < 2) answer = {"??", "??:0"};
    for (size_t i = 0; i + 1 < answer.size(); i += 2) {
      const std::string function = answer[i] == "??" ? frame.symbol : answer[i].substr(0, answer[i].find('(', 1));
      const std::string line = answer[i + 1].substr(0, answer[i + 1].find(" (discriminator"));
      if (is_from_header(function, line)) continue;
      const bool has_line = !line.ends_with(":0") && !line.ends_with(":?");
      return printable(
          (has_line ? std::string(base_name(line)) : text("{}+{:#x}", base_name(frame.file), frame.address)) +
          (function.empty() ? "" : " in " + function));
    }
  }
  return "an unknown place";
}

}  // namespace weft::tools
