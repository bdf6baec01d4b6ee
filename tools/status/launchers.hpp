// How `weft status --stacks` asks this user's launchers for the stacks of all their hosts.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace weft::tools {

// Of the abstract socket. To connect is to ask, and the answer is a line with the job's name, and then the report.
std::string status_socket_of(pid_t launcher);

// The process at the other end of a Unix socket, if it is this user's.
std::optional<pid_t> own_peer(const Descriptor& socket);

// Until the other end closes the socket, or has been silent for so long.
std::string receive_all(const Descriptor& socket, int seconds);

// The reports of those processes that are launchers, by the names of their jobs.
std::map<std::string, std::string> ask_launchers(const std::vector<pid_t>& processes);

}  // namespace weft::tools
