#include "datatype/gpu/strided_copies.hpp"

#include <algorithm>

namespace weft::datatype {
namespace {

struct Copier {
  memory::gpu::Context& context;
  Direction direction;

  void copy(Address spread, Offset stride, Address packed, Offset packed_stride, std::int64_t width,
            std::int64_t count) const {
    auto *const first = reinterpret_cast<std::byte*>(spread), *const second = reinterpret_cast<std::byte*>(packed);
    context.copy(direction == Direction::pack ? memory::gpu::Rows{second, packed_stride, first, stride, width, count}
                                              : memory::gpu::Rows{first, stride, second, packed_stride, width, count});
  }

  // Copies from `position` for as long as the bytes are regular, and returns how many those are.
  std::int64_t copy_some(const Step* step, Address origin, std::int64_t position, std::int64_t length,
                         Address packed) const {
    std::int64_t repetition = 0;
    while (true) {
      repetition = position / step->size;
      position %= step->size;
      origin += step->offset + step->stride * repetition;
      if (!step->is_nested()) break;
      step = seek(step->body->steps(), position);
      position -= step->position;
    }
    const Block only{0, step->size, 0};
    const std::span blocks = step->body ? std::span(step->body->blocks()) : std::span(&only, 1);
    if (const std::int64_t whole = std::min(step->count - repetition, length / step->size);
        position == 0 && whole > 0) {
      for (const Block& block : blocks)
        copy(origin + block.offset, step->stride, packed + block.position, step->size, block.length, whole);
      return whole * step->size;
    }
    const Block& block = step->body ? *seek(step->body->blocks(), position) : only;
    const std::int64_t skipped = position - block.position, part = std::min(length, block.length - skipped);
    copy(origin + block.offset + skipped, 0, packed, 0, part, 1);
    return part;
  }
};

}  // namespace

void start_strided_copies(memory::gpu::Context& context, Direction direction, const Step& step, Address base,
                          std::int64_t position, std::int64_t length, Address packed) {
  const Copier copier{context, direction};
  for (std::int64_t done = 0; done < length;)
    done += copier.copy_some(&step, base, position + done, length - done, packed + done);
}

}  // namespace weft::datatype
