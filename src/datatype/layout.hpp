// Where a datatype's bytes lie in memory, and how to gather and scatter them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "datatype/program.hpp"

namespace weft::datatype {

class Device;
class Layout;
using LayoutPtr = std::shared_ptr<const Layout>;

// `count` copies of `layout`, `stride` bytes apart, the first at `offset`.
struct Part {
  std::int64_t offset;
  std::int64_t count;
  std::int64_t stride;
  LayoutPtr layout;
};

// An ordered sequence of bytes, each at some distance from a base address. "Packed" means those bytes side by side.
class Layout {
 public:
  // `length` adjacent bytes at the base address.
  static LayoutPtr bytes(std::int64_t length);
  // The parts, one after the other.
  static LayoutPtr sequence(std::span<const Part> parts);

  explicit Layout(Program program, Device* device = nullptr) : device_(device), program_(std::move(program)) {}
  ~Layout() { delete next_twin_.load(); }

  // Its twin for memory on a device, which lives as long as this does. So a buffer needs no field for its device.
  const Layout& on(Device& device) const;
  // Null for host memory.
  Device* device() const { return device_; }

  const Program& program() const { return program_; }
  // The number of packed bytes.
  std::int64_t size() const { return program_.size(); }
  // Whether the bytes are adjacent and in order, starting at `first_offset`.
  bool is_contiguous() const { return program_.root.is_block(); }
  std::int64_t first_offset() const { return static_cast<std::int64_t>(program_.root.offset); }

  // Copy packed bytes [position, position + length) of an array of such elements, `extent` bytes apart.
  // Neither touches a byte between the blocks. A byte that is named twice is unpacked from either of its places.
  void pack(const std::byte* base, std::int64_t extent, std::int64_t position, std::int64_t length,
            std::byte* packed) const;
  void unpack(std::byte* base, std::int64_t extent, std::int64_t position, std::int64_t length,
              const std::byte* packed) const;

 private:
  Device* device_;
  Program program_;
  mutable std::atomic<const Layout*> next_twin_ = nullptr;
};

}  // namespace weft::datatype
