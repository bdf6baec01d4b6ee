#include "transport/shm/kernel_copy.hpp"

#include <sys/uio.h>

#include <cerrno>

#include "base/settings.hpp"

namespace weft::transport::shm {

KernelCopy::KernelCopy(Node& node) : node_(node), permission_(node.size()) {
  if (!settings::kernel_copy.enabled())
    for (auto& permission : permission_) permission = Permission::denied;
  permission_[node.self()] = Permission::allowed;
}

template <class Call>
bool KernelCopy::copy(Call call, int local_rank, const void* here, const void* there, std::size_t length) {
  for (std::size_t done = 0; done < length;) {
    const iovec local{const_cast<char*>(static_cast<const char*>(here)) + done, length - done};
    const iovec remote{const_cast<char*>(static_cast<const char*>(there)) + done, length - done};
    const ssize_t copied = call(node_.local_rank(local_rank).pid, &local, 1, &remote, 1, 0);
    if (copied <= 0) {
      // EFAULT concerns this buffer alone: the kernel cannot pin some kinds of memory.
      if (errno != EFAULT) permission_[local_rank] = Permission::denied;
      return false;
    }
    done += copied;
  }
  return true;
}

bool KernelCopy::reads_secret(int local_rank) {
  const LocalRank& peer = node_.local_rank(local_rank);
  std::uint64_t seen = 0;
  return copy(process_vm_readv, local_rank, &seen, peer.secret_address, sizeof seen) && seen == peer.secret;
}

bool KernelCopy::reaches(int local_rank) {
  // In another PID namespace the peer's number may name some other process, which must never be written to.
  if (permission_[local_rank] == Permission::untried)
    permission_[local_rank] = reads_secret(local_rank) ? Permission::allowed : Permission::denied;
  return permission_[local_rank] == Permission::allowed;
}

// The call takes from 0.7 to 2.5 microseconds, depending on the processor's mitigations.
std::int64_t KernelCopy::least_worthwhile_length(int local_rank) {
  if (local_rank == node_.self() || !reaches(local_rank)) return 0;
  if (least_worthwhile_length_.load(std::memory_order_relaxed) == 0) {
    constexpr std::int64_t bytes_per_nanosecond = 20;
    std::chrono::nanoseconds quickest = std::chrono::microseconds(4);
    for (int i = 0; i < 8; ++i) {
      const auto start = std::chrono::steady_clock::now();
      reads_secret(local_rank);
      quickest = std::min(quickest, std::chrono::steady_clock::now() - start);
    }
    least_worthwhile_length_ = 1 + bytes_per_nanosecond * quickest.count();
  }
  return least_worthwhile_length_.load(std::memory_order_relaxed);
}

bool KernelCopy::read(int local_rank, std::byte* here, const std::byte* there, std::int64_t length) {
  if (local_rank != node_.self()) return copy(process_vm_readv, local_rank, here, there, length);
  std::memmove(here, there, length);
  return true;
}

bool KernelCopy::write(int local_rank, const std::byte* here, std::byte* there, std::int64_t length) {
  return copy(process_vm_writev, local_rank, here, there, length);
}

}  // namespace weft::transport::shm
