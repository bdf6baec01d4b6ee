// A buffer for each partner of a collective.
#pragma once

#include <vector>

#include "datatype/buffer.hpp"

namespace weft::collective {

class Blocks {
 public:
  Blocks() = default;
  // Equal blocks, `stride` bytes apart in memory.
  Blocks(const datatype::Buffer& first, std::int64_t stride) : first_(first), stride_(stride) {}
  explicit Blocks(std::vector<datatype::Buffer> listed) : are_equal_(false), listed_(std::move(listed)) {}

  // If so, every rank knows the size of every block that any rank sends.
  bool are_equal() const { return are_equal_; }

  datatype::Buffer operator[](int index) const {
    if (!are_equal()) return listed_[index];
    return {datatype::displace(first_.base, index * stride_), first_.size, first_.layout, first_.extent};
  }

 private:
  datatype::Buffer first_;
  std::int64_t stride_ = 0;
  bool are_equal_ = true;
  std::vector<datatype::Buffer> listed_;
};

}  // namespace weft::collective
