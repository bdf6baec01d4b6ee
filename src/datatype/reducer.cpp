#include "datatype/reducer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace weft::datatype {

void Reducer::reduce(Inputs inputs, std::byte* out, std::int64_t bytes) const {
  if (bytes == 0) return;
  if (inputs.size() == 1) {
    std::memmove(out, inputs[0], bytes);
    return;
  }
  if (!kernel) return custom(inputs, out, bytes);
  if (inputs.size() == 2) return kernel(inputs[0], inputs[1], out, bytes / element_size);

  // The running result stays in the first-level cache, and apart from `out`, which may be an input not yet read.
  alignas(64) std::array<std::byte, 4096> partial;
  const std::int64_t block = partial.size() / element_size * element_size;
  for (std::int64_t position = 0; position < bytes; position += block) {
    const std::size_t count = std::min(block, bytes - position) / element_size;
    const std::byte* left = inputs[0] + position;
    for (std::size_t i = 1; i < inputs.size(); ++i, left = partial.data())
      kernel(left, inputs[i] + position, i + 1 == inputs.size() ? out + position : partial.data(), count);
  }
}

}  // namespace weft::datatype
