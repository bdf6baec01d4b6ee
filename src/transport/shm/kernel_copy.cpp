#include "transport/shm/kernel_copy.hpp"

#include <sys/uio.h>

#include <cerrno>

#include "base/settings.hpp"

namespace weft::transport::shm {

KernelCopy::KernelCopy(Node& node) : node_(node), access_(node.size()) {
  if (!settings::kernel_copy.enabled())
    for (auto& access : access_) access = Access::denied;
  access_[node.self()] = Access::allowed;
}

template <class Call>
bool KernelCopy::copy(Call call, int resident, const void* here, const void* there, std::size_t length) {
  for (std::size_t done = 0; done < length;) {
    const iovec local{const_cast<char*>(static_cast<const char*>(here)) + done, length - done};
    const iovec remote{const_cast<char*>(static_cast<const char*>(there)) + done, length - done};
    const ssize_t copied = call(node_.resident(resident).pid, &local, 1, &remote, 1, 0);
    if (copied <= 0) {
      // EFAULT concerns this buffer alone: the kernel cannot pin some kinds of memory.
      if (errno != EFAULT) access_[resident] = Access::denied;
      return false;
    }
    done += copied;
  }
  return true;
}

bool KernelCopy::reads_secret(int resident) {
  const Resident& peer = node_.resident(resident);
  std::uint64_t seen = 0;
  return copy(process_vm_readv, resident, &seen, peer.secret_address, sizeof seen) && seen == peer.secret;
}

bool KernelCopy::reaches(int resident) {
  // In another PID namespace the peer's number may name some other process, which must never be written to.
  if (access_[resident] == Access::untried)
    access_[resident] = reads_secret(resident) ? Access::allowed : Access::denied;
  return access_[resident] == Access::allowed;
}

// The call takes from 0.7 to 2.5 microseconds, depending on the processor's mitigations.
std::int64_t KernelCopy::least_worthwhile_length(int resident) {
  if (resident == node_.self() || !reaches(resident)) return 0;
  if (least_worthwhile_length_.load(std::memory_order_relaxed) == 0) {
    constexpr std::int64_t bytes_per_nanosecond = 20;
    std::chrono::nanoseconds quickest = std::chrono::microseconds(4);
    for (int i = 0; i < 8; ++i) {
      const auto start = std::chrono::steady_clock::now();
      reads_secret(resident);
      quickest = std::min(quickest, std::chrono::steady_clock::now() - start);
    }
    least_worthwhile_length_ = 1 + bytes_per_nanosecond * quickest.count();
  }
  return least_worthwhile_length_.load(std::memory_order_relaxed);
}

bool KernelCopy::read(int resident, std::byte* here, const std::byte* there, std::int64_t length) {
  if (resident != node_.self()) return copy(process_vm_readv, resident, here, there, length);
  std::memmove(here, there, length);
  return true;
}

bool KernelCopy::write(int resident, const std::byte* here, std::byte* there, std::int64_t length) {
  return copy(process_vm_writev, resident, here, there, length);
}

}  // namespace weft::transport::shm
