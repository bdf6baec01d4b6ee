// What a test can see of the node's shared memory.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <stdexcept>

namespace weft::test {

// The arena is the memory file of this name.
inline constexpr std::string_view arena_name = "/memfd:weft (deleted)";

inline long arena_bytes() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code was_closed;
    struct stat file {};
    if (std::filesystem::read_symlink(entry, was_closed) == arena_name && stat(entry.path().c_str(), &file) == 0)
      return file.st_blocks * 512;
  }
  throw std::runtime_error("the arena was not found");
}

}  // namespace weft::test
