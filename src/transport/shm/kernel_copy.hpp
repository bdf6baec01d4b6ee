// Copies straight between two ranks' private memory, where the kernel allows it.
#pragma once

#include <vector>

#include "transport/shm/node.hpp"

namespace weft::transport::shm {

class KernelCopy {
 public:
  explicit KernelCopy(Node& node);

  // Whether a copy is worth trying. Permission can be withdrawn at any time.
  bool reaches(int local_rank);
  // Fewer bytes go through a ring in less time, by what the system call costs on this machine.
  std::int64_t least_worthwhile_length(int local_rank);
  // These return false if the kernel refuses. Part of the bytes may have been copied then.
  bool read(int local_rank, std::byte* here, const std::byte* there, std::int64_t length);
  bool write(int local_rank, const std::byte* here, std::byte* there, std::int64_t length);

 private:
  enum class Permission : char { untried, allowed, denied };

  bool reads_secret(int local_rank);
  template <class Call>
  bool copy(Call call, int local_rank, const void* here, const void* there, std::size_t length);

  Node& node_;
  std::vector<std::atomic<Permission>> permission_;
  std::atomic<std::int64_t> least_worthwhile_length_ = 0;  // until it is measured
};

}  // namespace weft::transport::shm
