// Packed bytes on their way between a GPU and the host. They pass through two pinned chunks in turn, so that the GPU
// works on one while the CPU works on the other.
#pragma once

#include "datatype/gpu/gpu.hpp"

namespace weft::datatype {

class Pipeline {
 public:
  // For packed bytes [begin, end) of a buffer on a GPU.
  Pipeline(const Buffer& buffer, std::int64_t begin, std::int64_t end)
      : buffer_(buffer), begin_(begin), end_(end), position_(begin) {}

  std::int64_t position() const { return position_; }
  bool is_done() const { return position_ == end_; }

 protected:
  using Chunk = memory::gpu::Chunk;

  // For the chunk that holds the packed byte at `position`.
  Chunk& chunk_at(std::int64_t position) { return (position - begin_) / Chunk::size % 2 == 0 ? even_ : odd_; }
  std::int64_t start_of(std::int64_t position) const { return position - (position - begin_) % Chunk::size; }
  std::int64_t end_of(std::int64_t position) const { return std::min(start_of(position) + Chunk::size, end_); }
  void start_transfer(Direction direction, std::int64_t position);

  const Buffer buffer_;
  Gpu& gpu_ = *Gpu::of(buffer_);
  const std::int64_t begin_, end_;
  std::int64_t position_;
  std::byte* next_ = nullptr;  // where the byte at `position_` is staged

 private:
  Chunk even_{gpu_.context}, odd_{gpu_.context};
};

// Reads ahead.
class Download : public Pipeline {
 public:
  using Pipeline::Pipeline;
  void read(std::byte* to, std::int64_t length);
};

// Writes behind. The last write waits for all.
class Upload : public Pipeline {
 public:
  using Pipeline::Pipeline;
  void write(const std::byte* from, std::int64_t length);
};

}  // namespace weft::datatype
