// This machine's name, as the kernel has it. Nothing is looked up, since that can fail or hang.
#pragma once

#include <sys/utsname.h>

#include <string>

namespace weft {

inline std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace weft
