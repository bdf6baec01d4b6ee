// The user's memory, seen as a sequence of packed bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "base/bytes.hpp"
#include "datatype/layout.hpp"

namespace weft::datatype {

// Addresses may start from null (MPI_BOTTOM), which pointer arithmetic does not allow.
inline std::byte* displace(const void* base, std::int64_t bytes) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
}

// It owns neither the memory nor the layout.
struct Buffer {
  std::byte* base = nullptr;
  std::int64_t size = 0;           // packed bytes
  const Layout* layout = nullptr;  // of one element; null if the bytes are adjacent host memory from `base` on
  std::int64_t extent = 0;

  static Buffer contiguous(const void* first, std::int64_t size) { return {displace(first, 0), size}; }
  template <class T>
  static Buffer of(const T& value) {
    return contiguous(&value, sizeof value);
  }
  template <class T>
  static Buffer of_all(const std::vector<T>& values) {
    return contiguous(values.data(), values.size() * sizeof(T));
  }

  // Only then may the CPU use `base`.
  bool is_contiguous() const { return layout == nullptr; }
  // Null for host memory.
  Device* device() const { return layout ? layout->device() : nullptr; }

  // The packed bytes [position, position + length). `position` is the start of an element.
  Buffer part(std::int64_t position, std::int64_t length) const {
    return {displace(base, layout ? position / layout->size() * extent : position), length, layout, extent};
  }

  void pack(std::int64_t position, std::int64_t length, std::byte* packed) const {
    if (layout)
      layout->pack(base, extent, position, length, packed);
    else
      copy_bytes(packed, displace(base, position), length);
  }

  void unpack(std::int64_t position, std::int64_t length, const std::byte* packed) const {
    if (layout)
      layout->unpack(base, extent, position, length, packed);
    else
      copy_bytes(displace(base, position), packed, length);
  }
};

// Copies all of `from` to the start of `to`, which must be at least as large.
void copy(const Buffer& from, const Buffer& to);
std::vector<std::byte> packed_copy(const Buffer& data);

}  // namespace weft::datatype
