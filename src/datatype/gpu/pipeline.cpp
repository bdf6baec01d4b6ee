#include "datatype/gpu/pipeline.hpp"

namespace weft::datatype {

using memory::gpu::Chunk;

void Download::move_to(std::int64_t position) {
  constexpr int most_ahead = 3;
  for (; !chunks_.empty() && first_ + Chunk::size <= position; first_ += Chunk::size) chunks_.pop_front();
  Gpu& gpu = *Gpu::of(buffer_);
  for (std::int64_t next = first_ + std::ssize(chunks_) * Chunk::size; next < end_ && chunks_.size() < most_ahead;
       next += Chunk::size)
    gpu.stage(Direction::pack, buffer_, next, std::min(Chunk::size, end_ - next), chunks_.emplace_back(gpu.context));
}

bool Download::has(std::int64_t position, std::int64_t length) {
  move_to(position);
  return length == 0 || chunks_[(position + length - 1 - first_) / Chunk::size].is_back();
}

void Download::read(std::int64_t position, std::int64_t length, std::byte* to) {
  move_to(position);
  for (std::int64_t next = position - first_, end = next + length; next < end;) {
    Chunk& chunk = chunks_[next / Chunk::size];
    const std::int64_t taken = std::min(end - next, Chunk::size - next % Chunk::size);
    chunk.wait();
    to = std::copy_n(chunk.bytes() + next % Chunk::size, taken, to);
    next += taken;
  }
}

void Upload::write(const std::byte* from, std::int64_t length) {
  Gpu& gpu = *Gpu::of(buffer_);
  while (length > 0) {
    if (!filling_) filling_ = std::make_unique<Chunk>(gpu.context);
    const std::int64_t taken = std::min(length, Chunk::size - filled_);
    std::copy_n(from, taken, filling_->bytes() + filled_);
    from += taken;
    length -= taken;
    position_ += taken;
    filled_ += taken;
    if (filled_ < Chunk::size && position_ < end_) return;
    gpu.stage(Direction::unpack, buffer_, position_ - filled_, filled_, *filling_);
    filled_ = 0;
    lent_ = std::move(filling_);
  }
}

}  // namespace weft::datatype
