// Packed bytes on their way between a GPU and the host. They pass through pinned chunks, so that the GPU works on one
// while the CPU works on another. The work is in the order in which it was posted.
#pragma once

#include <deque>

#include "datatype/gpu/gpu.hpp"

namespace weft::datatype {

// Reads ahead, in packed bytes [begin, end) of a buffer on a GPU.
class Download {
 public:
  Download(const Buffer& buffer, std::int64_t begin, std::int64_t end) : buffer_(buffer), first_(begin), end_(end) {}

  // For at most a chunk's worth. Both give up the bytes before `position`, and `read` waits unless `has` was true.
  bool has(std::int64_t position, std::int64_t length);
  void read(std::int64_t position, std::int64_t length, std::byte* to);

 private:
  void move_to(std::int64_t position);

  const Buffer buffer_;
  std::int64_t first_;  // the position of the first chunk
  const std::int64_t end_;
  std::deque<memory::gpu::Chunk> chunks_;
};

// Writes behind, in order.
class Upload {
 public:
  Upload(const Buffer& buffer, std::int64_t begin, std::int64_t end) : buffer_(buffer), position_(begin), end_(end) {}

  std::int64_t position() const { return position_; }
  void write(const std::byte* from, std::int64_t length);
  // For all that the GPU was given. It is given the rest with the last byte.
  void wait() const {
    if (lent_) lent_->wait();
  }

 private:
  const Buffer buffer_;
  std::int64_t position_, filled_ = 0;
  const std::int64_t end_;
  std::unique_ptr<memory::gpu::Chunk> filling_, lent_;
};

}  // namespace weft::datatype
