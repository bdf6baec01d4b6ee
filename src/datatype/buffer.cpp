#include "datatype/buffer.hpp"

#include <algorithm>
#include <array>

namespace weft::datatype {

void copy(const Buffer& from, const Buffer& to) {
  if (from.base == to.base && from.layout == to.layout && from.extent == to.extent) return;
  if (to.is_contiguous()) return from.pack(0, from.size, to.base);
  if (from.is_contiguous()) return to.unpack(0, from.size, from.base);
  std::array<std::byte, 8192> packed;
  for (std::int64_t position = 0; position < from.size; position += packed.size()) {
    const auto length = std::min<std::int64_t>(packed.size(), from.size - position);
    from.pack(position, length, packed.data());
    to.unpack(position, length, packed.data());
  }
}

std::vector<std::byte> packed_copy(const Buffer& data) {
  std::vector<std::byte> copy(data.size);
  data.pack(0, data.size, copy.data());
  return copy;
}

}  // namespace weft::datatype
