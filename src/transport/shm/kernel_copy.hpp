// Copies straight between two ranks' private memory, where the kernel allows it.
#pragma once

#include <mutex>
#include <vector>

#include "transport/shm/node.hpp"

namespace weft::transport::shm {

class KernelCopy {
 public:
  explicit KernelCopy(Node& node);

  // Whether a copy is worth trying. Permission can be withdrawn at any time.
  bool reaches(int local_rank);
  // The nanoseconds by which such a copy is slower than a plain one on this machine, for the call and for pinning
  // pages.
  float overhead(std::int64_t length) { return costs().call + costs().byte * static_cast<float>(length); }
  // These return false if the kernel refuses. Part of the bytes may have been copied then.
  bool read(int local_rank, std::byte* here, const std::byte* there, std::int64_t length);
  bool write(int local_rank, const std::byte* here, std::byte* there, std::int64_t length);

 private:
  enum class Permission : char { untried, allowed, denied };

  struct Costs {
    float call, byte;
    bool can_stall;  // see stalls_string_copy
  };

  const Costs& costs();
  template <class CopyPiece>
  static bool copy_in_pieces(const std::byte* from, std::int64_t length, CopyPiece copy_piece);
  bool reads_secret(int local_rank);
  template <class Call>
  bool copy(Call call, int local_rank, const void* here, const void* there, std::size_t length);

  Node& node_;
  std::vector<std::atomic<Permission>> permission_;
  std::once_flag is_measured_;
  Costs costs_{};
};

}  // namespace weft::transport::shm
