// Finds and reads the notices of this user's ranks on this host.
#pragma once

#include <sys/types.h>

#include "diagnosis/standing.hpp"

namespace weft::tools {

using diagnosis::Standing;

struct NoticeFile {
  // Empty once the rank has closed it, and while it is changing.
  std::optional<Standing> read() const;
  bool is_process_stopped() const;

  pid_t process;
  std::string path;
};

// One for each rank, in the order of jobs and ranks.
std::vector<std::pair<NoticeFile, Standing>> find_notices();

}  // namespace weft::tools
