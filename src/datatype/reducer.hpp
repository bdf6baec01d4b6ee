// A reduction operation applied to one datatype.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "datatype/reduction.hpp"

namespace weft::datatype {

struct Reducer {
  using Inputs = std::span<const std::byte* const>;

  std::int64_t element_size = 1;  // packed bytes; work may be divided at any multiple of it
  ReductionKernel kernel = nullptr;
  // Stands in for the kernel, and keeps the contract of `reduce`.
  std::function<void(Inputs inputs, std::byte* out, std::int64_t bytes)> custom;
  bool is_commutative = true;
  // What `kernel` does, for a GPU to do the same.
  Reduction reduction{};
  Representation representation{};

  // out = inputs[0] op inputs[1] op ..., over `bytes` packed bytes. The grouping depends only on the number of inputs.
  // `out` may equal one of the inputs, or else overlaps none. Nothing need be aligned.
  void reduce(Inputs inputs, std::byte* out, std::int64_t bytes) const;
};

}  // namespace weft::datatype
