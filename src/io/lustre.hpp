// Lustre's striping, through its ioctls. Neither its headers nor its library is needed.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace weft::io {

// The file goes round `count` servers in stripes of `size` bytes. Zero means unknown, or the file system's default.
struct Striping {
  std::int64_t size = 0, count = 0;

  bool operator==(const Striping&) const = default;
};

namespace lustre {

// Makes the file if it is new and its folder is on Lustre, and returns whether it did. Stripes that Lustre refuses
// leave the file with the default ones.
bool create(const std::string& path, mode_t permissions, Striping striping);

// All zero unless the file is on Lustre.
Striping striping_of(int descriptor);

}  // namespace lustre
}  // namespace weft::io
