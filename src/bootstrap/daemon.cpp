#include "bootstrap/daemon.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>

#include "base/error.hpp"
#include "bootstrap/environment.hpp"

namespace weft::bootstrap {
namespace {

bool was_started_with(pid_t pid, const std::string& assignment) {
  std::ifstream environment(text("/proc/{}/environ", pid));
  for (std::string entry; std::getline(environment, entry, '\0');)
    if (entry == assignment) return true;
  return false;
}

pid_t parent_of(pid_t pid) {
  std::ifstream status(text("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);)
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  return 0;
}

}  // namespace

Daemon Daemon::that_set(const char* variable_name) {
  const std::string assignment = text("{}={}", variable_name, variable(variable_name));
  pid_t pid = getppid();
  while (was_started_with(pid, assignment)) pid = parent_of(pid);
  return Daemon(pid);
}

Daemon Daemon::behind(int socket) {
  ucred maker{};
  socklen_t size = sizeof maker;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &size);
  return Daemon(maker.pid);
}

void Daemon::let_siblings_copy() const {
  if (pid_ > 0) prctl(PR_SET_PTRACER, pid_);
}

bool Daemon::has_died() const { return pid_ > 0 && kill(pid_, 0) != 0 && errno == ESRCH; }

}  // namespace weft::bootstrap
