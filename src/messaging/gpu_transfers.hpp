// What a rendezvous does for buffers on a GPU.
//
// Within a node the sender shares its memory, and a receiver on a GPU copies from it. Bytes that are spread out, or
// that the driver cannot export, are first packed into the sender's workspace. All else is streamed through the host.
#pragma once

#include <unordered_map>

#include "datatype/gpu/pipeline.hpp"
#include "messaging/message.hpp"

namespace weft::messaging {

class GpuTransfers {
 public:
  explicit GpuTransfers(memory::Arena& arena) : arena_(arena) {}

  // The sender's side. If it returns true, the bytes stay where `shared` says until `retire`.
  bool share(const Send& send, memory::gpu::Shared& shared);
  void retire(const Send& send) { packed_.erase(&send); }

  // The receiver's side. Returns false, having done nothing, if the sender's memory cannot be mapped.
  bool pull(const Receive& receive, const memory::gpu::Shared& shared, std::int64_t length);
  // The next bytes of a streamed message. All are in place once the last has been written.
  void write(const Receive& receive, const std::byte* bytes, std::int64_t length);

 private:
  memory::Arena& arena_;
  std::unordered_map<const Send*, memory::gpu::Lease> packed_;
  std::unordered_map<const Receive*, datatype::Upload> uploads_;
};

}  // namespace weft::messaging
