// The standard's type map, without listing its entries: their layout, their signature and their bounds.
#pragma once

#include <cstdint>
#include <vector>

#include "datatype/layout.hpp"
#include "mpi/datatypes/signature.hpp"

namespace weft::mpi {

// The least and the greatest of some displacements.
struct Span {
  Count low = INT64_MAX, high = INT64_MIN;

  bool is_empty() const { return low > high; }
  void include(const Span& other);
};

class TypeMap {
 public:
  class Builder;

  static TypeMap scalar(Signature signature, Count alignment);
  // The C struct of the two.
  static TypeMap pair(const BasicType& basic, const TypeMap& value, const TypeMap& index);
  // MPI_LB and MPI_UB.
  static TypeMap lower_marker();
  static TypeMap upper_marker();

  TypeMap repeated(Count count, Count stride, Count offset = 0) const;
  TypeMap resized(Count lower_bound, Count extent) const;
  // The same bytes, taken to hold other basic types.
  TypeMap holding(Signature signature) const;

  Count size() const { return size_; }
  Count lower_bound() const { return lower_bound_; }
  Count upper_bound() const { return lower_bound_ + extent_; }
  Count extent() const { return extent_; }
  Count true_lower_bound() const { return true_lower_bound_; }
  Count true_upper_bound() const { return true_lower_bound_ + true_extent_; }
  Count true_extent() const { return true_extent_; }
  const datatype::Layout& layout() const { return *layout_; }
  const Signature& signature() const { return signature_; }

 private:
  TypeMap() = default;
  // Takes in the bounds of the copies that Builder::add describes. Returns whether they have any data.
  bool include(const TypeMap& map, Count offset, Count count, Count stride);
  void derive_bounds();

  Count size_ = 0, true_lower_bound_ = 0, true_extent_ = 0, lower_bound_ = 0, extent_ = 0;
  Count alignment_ = 1;
  Span data_, lower_markers_, upper_markers_;
  Span padded_data_;  // with the padding of the parts, which an array of a part needs
  datatype::LayoutPtr layout_;
  Signature signature_;
};

class TypeMap::Builder {
 public:
  // Appends `count` copies of `map`, `stride` bytes apart, the first at `offset`. The map must live until `finish`.
  void add(const TypeMap& map, Count offset, Count count, Count stride);
  TypeMap finish();

 private:
  TypeMap result_;
  std::vector<datatype::Part> parts_;
  std::vector<Signature> signatures_;
};

}  // namespace weft::mpi
