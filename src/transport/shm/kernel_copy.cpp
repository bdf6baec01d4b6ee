#include "transport/shm/kernel_copy.hpp"

#include <sys/uio.h>

#include <cerrno>

#include "base/bytes.hpp"
#include "base/settings.hpp"

namespace weft::transport::shm {
namespace {

// In nanoseconds.
float quickest(auto action) {
  std::chrono::duration<float, std::nano> least = std::chrono::seconds(1);
  for (int i = 0; i < 4; ++i) {
    const auto start = std::chrono::steady_clock::now();
    action();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

}  // namespace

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

// The call takes from 0.7 to 2.5 microseconds, depending on the processor's mitigations, and a page from 0.1 to 0.6.
const KernelCopy::Costs& KernelCopy::costs() {
  std::call_once(is_measured_, [this] {
    constexpr std::size_t size = 64 << 10;
    std::vector<std::byte> memory(2 * size + 1);
    std::byte *const from = memory.data(), *const to = from + size;
    const auto by_kernel = [&](std::byte* target, std::size_t bytes) {
      const iovec local{target, bytes}, remote{from, bytes};
      return quickest([&] { process_vm_readv(node_.local_rank(node_.self()).pid, &local, 1, &remote, 1, 0); });
    };
    const float plain = quickest([&] { copy_bytes(to, from, size); }), whole = by_kernel(to, size);
    costs_.call = by_kernel(to, 8);
    costs_.byte = std::max(whole - costs_.call - plain, 0.0F) / size;
    costs_.can_stall = by_kernel(to + 1, size) > whole + 4 * plain;
  });
  return costs_;
}

// Where the kernel's copy would stall, a second one through a buffer at another distance takes less time.
template <class CopyPiece>
bool KernelCopy::copy_in_pieces(const std::byte* from, std::int64_t length, CopyPiece copy_piece) {
  constexpr std::int64_t piece = 96 << 10, page = 4096;
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(piece + page);
  const auto distance = reinterpret_cast<std::uintptr_t>(from) - reinterpret_cast<std::uintptr_t>(memory.get());
  std::byte* const bounce = memory.get() + (distance + page / 2) % page;
  for (std::int64_t done = 0; done < length; done += piece)
    if (!copy_piece(bounce, done, std::min(piece, length - done))) return false;
  return true;
}

bool KernelCopy::read(int local_rank, std::byte* here, const std::byte* there, std::int64_t length) {
  if (local_rank == node_.self()) {
    copy_bytes(here, there, length);
    return true;
  }
  if (!stalls_string_copy(here, there) || !costs().can_stall)
    return copy(process_vm_readv, local_rank, here, there, length);
  return copy_in_pieces(there, length, [&](std::byte* bounce, std::int64_t position, std::int64_t bytes) {
    if (!copy(process_vm_readv, local_rank, bounce, there + position, bytes)) return false;
    copy_bytes(here + position, bounce, bytes);
    return true;
  });
}

bool KernelCopy::write(int local_rank, const std::byte* here, std::byte* there, std::int64_t length) {
  if (!stalls_string_copy(there, here) || !costs().can_stall)
    return copy(process_vm_writev, local_rank, here, there, length);
  return copy_in_pieces(here, length, [&](std::byte* bounce, std::int64_t position, std::int64_t bytes) {
    copy_bytes(bounce, here + position, bytes);
    return copy(process_vm_writev, local_rank, bounce, there + position, bytes);
  });
}

}  // namespace weft::transport::shm
