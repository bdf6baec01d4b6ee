// The arguments of a reduction, in the one form that serves a reduce, an allreduce, a reduce-scatter and a scan.
#pragma once

#include <algorithm>

#include "collective/collectives.hpp"

namespace weft::collective {

// Packed bytes of an input or of a result.
struct Span {
  std::int64_t begin, end;

  std::int64_t length() const { return std::max<std::int64_t>(end - begin, 0); }
  Span within(const Span& other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
};

// A reduction of every member's `input`. This member wants the result's bytes from `position` on, in `output`.
struct ReduceArgs {
  Purpose purpose;
  Buffer input, output;
  std::int64_t position;
  const Reducer* reducer;

  Span wanted() const { return {position, position + output.size}; }
  bool wants_all() const { return output.size == input.size; }

  // The size of the fewest elements that have `bytes`, and at least one.
  std::int64_t whole_elements(std::int64_t bytes) const {
    return std::max<std::int64_t>((bytes + reducer->element_size - 1) / reducer->element_size, 1) *
           reducer->element_size;
  }
};

}  // namespace weft::collective
