#include "datatype/buffer.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "datatype/device.hpp"

namespace weft::datatype {
namespace {

void copy_through(std::span<std::byte> packed, const Buffer& from, const Buffer& to) {
  for (std::int64_t position = 0; position < from.size; position += std::ssize(packed)) {
    const std::int64_t length = std::min(std::ssize(packed), from.size - position);
    from.pack(position, length, packed.data());
    to.unpack(position, length, packed.data());
  }
}

// Each call to a device takes microseconds, so the pieces are large.
[[gnu::noinline]] void copy_with_device(const Buffer& from, const Buffer& to) {
  if (from.size == 0 || (from.device() == to.device() && from.device()->copy(from, to))) return;
  std::vector<std::byte> packed(std::min<std::int64_t>(from.size, 2 << 20));
  copy_through(packed, from, to);
}

}  // namespace

void copy(const Buffer& from, const Buffer& to) {
  if (from.base == to.base && from.layout == to.layout && from.extent == to.extent) return;
  if (to.is_contiguous()) return from.pack(0, from.size, to.base);
  if (from.is_contiguous()) return to.unpack(0, from.size, from.base);
  if (from.device() || to.device()) return copy_with_device(from, to);
  std::array<std::byte, 8192> packed;
  copy_through(packed, from, to);
}

std::vector<std::byte> packed_copy(const Buffer& data) {
  std::vector<std::byte> copy(data.size);
  data.pack(0, data.size, copy.data());
  return copy;
}

}  // namespace weft::datatype
