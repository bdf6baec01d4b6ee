#include "status/launchers.hpp"

#include "base/unix_socket.hpp"
#include "common/words.hpp"

namespace weft::tools {

std::string status_socket_of(pid_t launcher) { return text("weft-" WEFT_VERSION "-status-{}", launcher); }

std::optional<pid_t> own_peer(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
    return std::nullopt;
  return peer.pid;
}

std::string receive_all(const Descriptor& socket, int seconds) {
  const timeval patience{seconds, 0};
  setsockopt(socket.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::string bytes;
  char block[4096];
  for (ssize_t size; (size = read(socket.number(), block, sizeof block)) > 0;) bytes.append(block, size);
  return bytes;
}

std::map<std::string, std::string> ask_launchers(const std::vector<pid_t>& processes) {
  std::vector<Descriptor> calls;
  for (const pid_t process : processes)
    if (Descriptor call = connect_to_unix_socket(status_socket_of(process)); own_peer(call))
      calls.push_back(std::move(call));
  std::map<std::string, std::string> reports;
  for (const Descriptor& call : calls) {
    const std::string answer = receive_all(call, 20);
    if (const size_t end = answer.find('\n'); end != std::string::npos)
      reports[answer.substr(0, end)] = answer.substr(end + 1);
  }
  return reports;
}

}  // namespace weft::tools
