// A buffer for each partner of a collective.
#pragma once

#include <algorithm>
#include <vector>

#include "datatype/buffer.hpp"

namespace weft::collective {

class Blocks {
 public:
  Blocks() = default;
  // Equal blocks, `stride` bytes apart in memory.
  Blocks(const datatype::Buffer& first, std::int64_t stride) : first_(first), stride_(stride) {}
  explicit Blocks(std::vector<datatype::Buffer> listed) : are_equal_(false), listed_(std::move(listed)) {}
  // Only those of these partners, in rising order, are not empty.
  Blocks(std::vector<int> partners, std::vector<datatype::Buffer> listed)
      : are_equal_(false), is_sparse_(true), listed_(std::move(listed)), partners_(std::move(partners)) {}

  // If so, every rank knows the size of every block that any rank sends.
  bool are_equal() const { return are_equal_; }
  // Whether they are also contiguous, and each follows the last.
  bool are_one_run() const { return are_equal_ && first_.is_contiguous() && stride_ == first_.size; }

  datatype::Buffer operator[](int index) const {
    if (are_equal())
      return {datatype::displace(first_.base, index * stride_), first_.size, first_.layout, first_.extent};
    if (!is_sparse_) return listed_[index];
    const auto found = std::ranges::lower_bound(partners_, index);
    return found != partners_.end() && *found == index ? listed_[found - partners_.begin()] : datatype::Buffer();
  }

 private:
  datatype::Buffer first_;
  std::int64_t stride_ = 0;
  bool are_equal_ = true, is_sparse_ = false;
  std::vector<datatype::Buffer> listed_;
  std::vector<int> partners_;
};

}  // namespace weft::collective
