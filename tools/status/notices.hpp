// Finds and reads the notices of this user's ranks on this host.
#pragma once

#include <sys/types.h>

#include "base/descriptor.hpp"
#include "diagnosis/standing.hpp"

namespace weft::tools {

using diagnosis::Standing;

inline constexpr char supervisor_name[] = "weft-supervisor";

// Empty while the notice is changing.
std::optional<Standing> read_notice(const Descriptor& held);

struct NoticeFile {
  // Keeps the notice readable after its rank has died. Closed if the rank has closed it.
  Descriptor hold() const;
  std::optional<Standing> read() const { return read_notice(hold()); }
  bool is_process_stopped() const;

  pid_t process;
  std::string path;
};

// Those of this user.
std::vector<pid_t> own_processes();

// One for each rank, in the order of jobs and ranks.
std::vector<std::pair<NoticeFile, Standing>> find_notices();

}  // namespace weft::tools
