// The arguments of a reduction, in the one form that serves a reduce, an allreduce, a reduce-scatter and a scan.
#pragma once

#include <algorithm>
#include <array>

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

  // out = left op right, unless the ranks disagree on the size.
  void combine(Call call, const std::byte* left, const std::byte* right, std::byte* out, std::int64_t length) const {
    if (length > 0 && !call.run.is_spoiled) reducer->reduce(std::array{left, right}, out, length);
  }
  // A span of the input as adjacent bytes, which are packed into `spare` if need be.
  const std::byte* adjacent_input(Span span, std::byte* spare) const {
    if (input.is_contiguous()) return input.base + span.begin;
    if (span.length() > 0) input.pack(span.begin, span.length(), spare);
    return spare;
  }
};

}  // namespace weft::collective
