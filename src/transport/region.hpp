// Memory, as a transport is given it: adjacent bytes, with no layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weft::transport {

enum class MemoryKind : std::uint8_t { host, cuda, rocm };

// What a registration is for.
enum class Rights : std::uint8_t { send, remote_read, remote_read_and_write };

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
    return {first + position, size, kind, device, registration};
  }

  std::byte* first;
  std::int64_t length;
  MemoryKind kind = MemoryKind::host;
  int device = 0;
  const Registration* registration = nullptr;
};

}  // namespace weft::transport
