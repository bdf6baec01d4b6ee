// Working memory for one run of an algorithm.
#pragma once

#include <memory>

#include "datatype/buffer.hpp"

namespace weft::collective {

// Its bytes start out undefined.
class Scratch {
 public:
  explicit Scratch(std::int64_t size) : bytes_(size > 0 ? new std::byte[size] : nullptr), size_(size) {}

  std::byte* data() const { return bytes_.get(); }
  datatype::Buffer all() const { return part(0, size_); }
  datatype::Buffer part(std::int64_t position, std::int64_t length) const {
    return datatype::Buffer::contiguous(data() + position, length);
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  std::int64_t size_;
};

}  // namespace weft::collective
