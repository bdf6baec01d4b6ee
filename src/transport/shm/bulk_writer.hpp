// Fills shared memory that another core has just read, and is about to read again.
//
// Ordinary stores must take each line back from the reader's cache. Between cores that share no cache, that can take
// three times as long as storing past the caches. Topology does not tell which is faster, and in a virtual machine the
// answer changes as it runs. So both ways are timed now and then.
#pragma once

#include <array>

#include "datatype/buffer.hpp"
#include "memory/arena.hpp"

namespace weft::transport::shm {

class BulkWriter {
 public:
  // As Buffer::pack.
  void pack(const datatype::Buffer& data, std::int64_t position, std::int64_t length, std::byte* shared) {
    if (length <= std::int64_t{memory::cache_line}) return data.pack(position, length, shared);
    pack_lines(data, position, length, shared);
  }

  // Whether writing so many bytes takes less than `nanoseconds`. Now and then it says so anyway, to be timed again.
  bool is_quicker(std::int64_t length, float nanoseconds);

 private:
  void pack_lines(const datatype::Buffer& data, std::int64_t position, std::int64_t length, std::byte* shared);
  void copy(const std::byte* from, std::int64_t length, std::byte* to);

  std::array<float, 2> cost_{};  // nanoseconds a byte, through the caches and past them; zero until measured
  std::uint8_t copies_ = 0, refusals_ = 0;
  bool bypasses_caches_ = false;
};

}  // namespace weft::transport::shm
