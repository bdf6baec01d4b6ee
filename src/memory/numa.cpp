#include "memory/numa.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft::memory {

bool is_far(const std::byte* page) {
  static const bool has_several_nodes = access("/sys/devices/system/node/node1", F_OK) == 0;
  unsigned here = 0, there = 0;
  return has_several_nodes && syscall(SYS_getcpu, nullptr, &here, nullptr) == 0 &&
         syscall(SYS_get_mempolicy, &there, nullptr, 0, page, MPOL_F_NODE | MPOL_F_ADDR) == 0 && here != there;
}

}  // namespace weft::memory
