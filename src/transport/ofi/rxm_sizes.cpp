#include "transport/ofi/rxm_sizes.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/units.hpp"
#include "bootstrap/environment.hpp"
#include "transport/ofi/locked_memory.hpp"

namespace weft::transport::ofi {
namespace {

std::int64_t size_in_variable(const char* name, std::int64_t otherwise) {
  const std::int64_t size = std::strtoll(bootstrap::variable(name).c_str(), nullptr, 0);
  return size > 0 ? std::min<std::int64_t>(size, 1 << 24) : otherwise;
}

}  // namespace

RxmSizes RxmSizes::for_job(int job_size, std::int64_t limit) {
  // The completion queue has an entry for each place in each peer's queues, and a card refuses one that is too long:
  // Soft-RoCE beyond 2^15 entries, ConnectX beyond 2^22. So the more peers there are, the shorter their queues get.
  RxmSizes sizes;
  sizes.peers = std::clamp(job_size, 64, 16384);
  sizes.sends = std::clamp<std::int64_t>(131072 / sizes.peers, 32, sizes.sends);
  sizes.receives = std::clamp<std::int64_t>(32768 / sizes.peers, 32, sizes.receives);
  if (is_ample(limit, sizes.pinned_bytes())) return sizes;

  // With shared receives, further connections pin no further buffers. Over half of the limit is left to Weft.
  sizes.shares_receives = true;
  sizes.receives = 512;
  sizes.sends = 32;
  while (sizes.buffer > 256 && sizes.pinned_bytes() > limit / 32 * 15) sizes.buffer /= 2;
  return sizes;
}

RxmSizes RxmSizes::in_effect(std::int64_t buffer) {
  RxmSizes sizes{buffer};
  sizes.shares_receives =
      std::set<std::string>{"1", "true", "yes", "on"}.contains(bootstrap::variable("FI_OFI_RXM_USE_SRX"));
  sizes.sends = size_in_variable("FI_OFI_RXM_MSG_TX_SIZE", sizes.sends);
  sizes.receives = size_in_variable("FI_OFI_RXM_MSG_RX_SIZE", sizes.shares_receives ? 4096 : sizes.receives);
  sizes.peers = size_in_variable("FI_UNIVERSE_SIZE", sizes.peers);
  return sizes;
}

std::int64_t RxmSizes::pinned_bytes() const {
  // Buffers come in chunks: one for sends, and enough for the posted receives.
  constexpr std::int64_t chunk = 1024, header = 512, connections = 16, queue_pair = 32 * KiB, completion = 64;
  const std::int64_t chunks = 2 + (shares_receives ? receives : receives * connections) / chunk;
  const std::int64_t completions = sends * peers + (shares_receives ? receives : receives * peers);
  return chunks * chunk * (buffer + header) + connections * queue_pair + completions * completion;
}

}  // namespace weft::transport::ofi
