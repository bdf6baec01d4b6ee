// Memory, as a transport is given it: adjacent bytes, with no layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weft::memory::gpu {
class Context;
}

namespace weft::transport {

// Memory that a GPU's driver has allocated, on the GPU or pinned on the host. Its addresses may be used again, but its
// id never is.
struct GpuAllocation {
  const memory::gpu::Context* context = nullptr;
  std::uint64_t id = 0;
  std::byte* first = nullptr;
  std::int64_t length = 0;
  int ordinal = -1;  // of its GPU, unless it is on the host
};

// What a registration is for.
enum class Rights : std::uint8_t { send, read_into, remote_read, remote_read_and_write };

// What a peer needs in order to reach registered memory by RDMA. It can be sent.
struct RemoteRegion {
  RemoteRegion at(std::int64_t position) const { return {key, address + position, owner}; }

  std::uint64_t key;
  std::uint64_t address;  // of the first byte, as the provider counts
  std::uint8_t owner;     // which of its process's endpoints has registered it
};

// The memory stays registered while this exists. It may outlive its endpoint.
class Registration {
 public:
  virtual ~Registration() = default;

  RemoteRegion remote{};  // if the access is remote
};

using Lease = std::unique_ptr<Registration>;

struct Region {
  Region part(std::int64_t position, std::int64_t size) const {
    return {first + position, size, allocation, registration};
  }
  bool is_on_gpu() const { return allocation.ordinal >= 0; }

  std::byte* first;
  std::int64_t length;
  GpuAllocation allocation{};  // without a context for any other memory
  const Registration* registration = nullptr;
};

}  // namespace weft::transport
