#pragma once

#include <cstdint>
#include <memory>

namespace weft::io {

// A buffer that grows. It starts on a page, since some processors copy from the page cache to a place just past a
// page's start at a quarter of their speed.
class Pages {
 public:
  // What it held is lost if it has to grow.
  std::byte* reserve(std::int64_t size) {
    if (size > size_) {
      bytes_ = std::make_unique_for_overwrite<std::byte[]>(size + page);
      size_ = size;
    }
    return data();
  }
  std::byte* data() const { return bytes_.get() + -reinterpret_cast<std::uintptr_t>(bytes_.get()) % page; }

 private:
  static constexpr std::int64_t page = 4096;

  std::unique_ptr<std::byte[]> bytes_;
  std::int64_t size_ = 0;
};

}  // namespace weft::io
