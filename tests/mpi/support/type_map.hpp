// A serial model of datatypes, straight from the standard's definitions. It calls no MPI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "support/gpu.hpp"

namespace weft::test {

using Bytes = std::vector<std::uint8_t>;

// Bounds get no alignment padding: keep displacements aligned, or resize the result.
struct TypeMap {
  struct Entry {
    std::ptrdiff_t offset;
    int size;
  };

  // The indices that an array type selects along one dimension.
  struct Axis {
    int size;
    std::vector<int> selected;
  };

  static TypeMap basic(int size);
  // `axes` run from the slowest dimension to the fastest.
  static TypeMap array(const std::vector<Axis>& axes, const TypeMap& element);

  // Adds `count` copies of `element`, one extent apart. Every other constructor is a series of these.
  void append(const TypeMap& element, std::ptrdiff_t offset, int count = 1);
  TypeMap repeated(int count) const;
  TypeMap resized(std::ptrdiff_t lower_bound, std::ptrdiff_t extent) const;

  std::ptrdiff_t extent() const { return upper - lower; }
  std::ptrdiff_t true_extent() const { return true_upper - true_lower; }

  // `origin` is what an MPI call would be given as its buffer.
  void pack(const std::uint8_t* origin, std::uint8_t* packed) const;
  void unpack(const std::uint8_t* packed, std::uint8_t* origin) const;

  std::vector<Entry> entries;
  std::ptrdiff_t size = 0, lower = 0, upper = 0, true_lower = 0, true_upper = 0;
};

// Memory for one instance of a type map, with a known filler in its gaps and around it. Where the tests have a GPU, it
// is of a kind drawn at random.
class TypedBuffer {
 public:
  // With no data, the filler is everywhere.
  explicit TypedBuffer(const TypeMap& map, const Bytes& packed = {});
  TypedBuffer(const TypedBuffer& other) { *this = other; }
  TypedBuffer& operator=(const TypedBuffer& other);

  // Only before MPI has been given an address.
  void fill(const TypeMap& map, const Bytes& packed, std::ptrdiff_t offset = 0);

  std::uint8_t* first();
  std::uint8_t* origin() { return first() + origin_offset_; }
  std::ptrdiff_t size() const { return std::ssize(initial_); }
  Bytes bytes() const { return memory_ ? memory_->contents<std::uint8_t>() : initial_; }
  bool operator==(const TypedBuffer& other) const { return bytes() == other.bytes(); }

 private:
  std::ptrdiff_t origin_offset_ = 0;
  Bytes initial_;
  std::optional<Memory> memory_;
};

}  // namespace weft::test
