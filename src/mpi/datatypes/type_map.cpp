#include "mpi/datatypes/type_map.hpp"

#include <algorithm>

namespace weft::mpi {
namespace {

Count round_up(Count value, Count alignment) { return checked_sum(value, (alignment - value % alignment) % alignment); }

// Where `span` gets to when it is moved by each of the `shifts`.
Span swept(const Span& span, const Span& shifts) {
  return span.is_empty() ? span : Span{checked_sum(span.low, shifts.low), checked_sum(span.high, shifts.high)};
}

}  // namespace

void Span::include(const Span& other) {
  low = std::min(low, other.low);
  high = std::max(high, other.high);
}

TypeMap TypeMap::scalar(Signature signature, Count alignment) {
  TypeMap map;
  map.size_ = signature.total(&Amount::bytes);
  map.alignment_ = alignment;
  map.data_ = map.padded_data_ = {0, map.size_};
  map.layout_ = datatype::Layout::bytes(map.size_);
  map.signature_ = std::move(signature);
  map.derive_bounds();
  return map;
}

TypeMap TypeMap::pair(const BasicType& basic, const TypeMap& value, const TypeMap& index) {
  Builder builder;
  builder.add(value, 0, 1, 0);
  builder.add(index, round_up(value.size_, index.alignment_), 1, 0);
  TypeMap map = builder.finish();
  map.signature_ = Signature::sequence({value.signature_, index.signature_}, &basic);
  return map;
}

TypeMap TypeMap::lower_marker() {
  TypeMap map = Builder().finish();
  map.lower_markers_ = {0, 0};
  return map;
}

TypeMap TypeMap::upper_marker() {
  TypeMap map = Builder().finish();
  map.upper_markers_ = {0, 0};
  return map;
}

TypeMap TypeMap::repeated(Count count, Count stride, Count offset) const {
  TypeMap map;
  const bool has_data = map.include(*this, offset, count, stride);
  map.derive_bounds();
  const datatype::Part part{offset, has_data ? count : 0, stride, {datatype::LayoutPtr(), layout_.get()}};
  map.layout_ = count == 1 && offset == 0 ? layout_ : datatype::Layout::sequence({&part, 1});
  if (has_data) map.signature_ = {count * signature_.count, signature_.pattern};
  return map;
}

TypeMap TypeMap::resized(Count lower_bound, Count extent) const {
  const Count upper_bound = checked_sum(lower_bound, extent);
  TypeMap map = *this;
  map.lower_markers_ = {lower_bound, lower_bound};
  map.upper_markers_ = {upper_bound, upper_bound};
  map.derive_bounds();
  return map;
}

TypeMap TypeMap::holding(Signature signature) const {
  TypeMap map = *this;
  map.signature_ = std::move(signature);
  return map;
}

// A marker sets its bound wherever the data lie. Without an upper marker, the extent is padded to the alignment.
void TypeMap::derive_bounds() {
  if (!data_.is_empty()) {
    true_lower_bound_ = data_.low;
    true_extent_ = checked_difference(data_.high, data_.low);
  }
  Span entries = padded_data_;
  entries.include(lower_markers_);
  entries.include(upper_markers_);
  if (entries.is_empty()) return;
  lower_bound_ = lower_markers_.is_empty() ? entries.low : lower_markers_.low;
  const Count upper_bound =
      upper_markers_.is_empty()
          ? checked_sum(lower_bound_, round_up(checked_difference(entries.high, lower_bound_), alignment_))
          : upper_markers_.high;
  extent_ = checked_difference(upper_bound, lower_bound_);
}

bool TypeMap::include(const TypeMap& map, Count offset, Count count, Count stride) {
  if (count == 0) return false;
  const Count last = checked_sum(offset, checked_product(count - 1, stride));
  const Span shifts{std::min(offset, last), std::max(offset, last)};
  lower_markers_.include(swept(map.lower_markers_, shifts));
  upper_markers_.include(swept(map.upper_markers_, shifts));
  if (map.size_ == 0) return false;

  data_.include(swept(map.data_, shifts));
  const Count padded_end = map.upper_markers_.is_empty() ? map.upper_bound() : map.padded_data_.high;
  padded_data_.include(swept({map.data_.low, padded_end}, shifts));
  size_ = checked_sum(size_, checked_product(count, map.size_));
  alignment_ = std::max(alignment_, map.alignment_);
  return true;
}

void TypeMap::Builder::add(const TypeMap& map, Count offset, Count count, Count stride) {
  if (!result_.include(map, offset, count, stride)) return;
  // The layout is borrowed, which saves a long index list two atomic operations for each block.
  parts_.push_back({offset, count, stride, {datatype::LayoutPtr(), map.layout_.get()}});
  if (signatures_.empty() || signatures_.back().pattern != map.signature_.pattern)
    signatures_.push_back({0, map.signature_.pattern});
  signatures_.back().count += count * map.signature_.count;
}

TypeMap TypeMap::Builder::finish() {
  result_.derive_bounds();
  result_.layout_ = datatype::Layout::sequence(parts_);
  result_.signature_ = Signature::sequence(std::move(signatures_));
  return std::move(result_);
}

}  // namespace weft::mpi
