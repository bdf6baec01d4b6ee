#include "datatype/gpu/pipeline.hpp"

namespace weft::datatype {

void Pipeline::start_transfer(Direction direction, std::int64_t position) {
  Chunk& chunk = chunk_at(position);
  gpu_.start_transfer(direction, buffer_, start_of(position), end_of(position) - start_of(position), chunk.bytes());
  chunk.lend(end_of(position) != end_);
}

void Download::read(std::byte* to, std::int64_t length) {
  while (length > 0) {
    if (position_ == start_of(position_)) {
      const Gpu::Use use(gpu_.context);
      if (position_ == begin_) start_transfer(Direction::pack, position_);
      if (end_of(position_) != end_) start_transfer(Direction::pack, end_of(position_));
      next_ = chunk_at(position_).bytes();
    }
    const std::int64_t taken = std::min(length, end_of(position_) - position_);
    to = std::copy_n(next_, taken, to);
    next_ += taken;
    position_ += taken;
    length -= taken;
  }
}

void Upload::write(const std::byte* from, std::int64_t length) {
  while (length > 0) {
    if (position_ == start_of(position_)) {
      const Gpu::Use use(gpu_.context);
      next_ = chunk_at(position_).bytes();
    }
    const std::int64_t end = end_of(position_), taken = std::min(length, end - position_);
    next_ = std::copy_n(from, taken, next_);
    from += taken;
    position_ += taken;
    length -= taken;
    if (position_ != end) break;
    const Gpu::Use use(gpu_.context);
    start_transfer(Direction::unpack, end - 1);
    if (is_done()) chunk_at(end - 1).bytes();
  }
}

}  // namespace weft::datatype
