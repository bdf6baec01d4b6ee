// The buffers and queues of ofi_rxm over verbs. They are pinned, and only variables can set their sizes.
#pragma once

#include <cstdint>

namespace weft::transport::ofi {

// It begins with libfabric's defaults.
struct RxmSizes {
  std::int64_t buffer = 16384;  // ranks that differ in this cannot connect
  std::int64_t sends = 128;     // for each connection
  std::int64_t receives = 128;  // for each connection, unless they are shared
  bool shares_receives = false;
  std::int64_t peers = 1024;  // for which the completion queue has room

  // `limit` is on locked memory, in bytes.
  static RxmSizes for_job(int job_size, std::int64_t limit);
  // What the variables say, but for the buffer, which libfabric tells.
  static RxmSizes in_effect(std::int64_t buffer);

  // An estimate of the bytes that an endpoint pins, once it has connected to some peers.
  std::int64_t pinned_bytes() const;
};

}  // namespace weft::transport::ofi
