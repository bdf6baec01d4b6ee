// An open file, and the system calls on it. A failure has the error class that MPI names for it.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "io/lustre.hpp"

namespace weft::io {

// What a file system tells of the accesses that suit a file.
struct Geometry {
  std::int64_t block_size = 0;
  Striping striping;
};

class Storage {
 public:
  // `flags` and `permissions` are those of open(2). `name` may start with a file system's prefix, such as "lustre:".
  Storage(std::string_view name, int flags, mode_t permissions, Striping striping);
  static void remove(std::string_view name);

  // Absolute, so that it outlasts a change of the working folder.
  const std::string& path() const { return path_; }
  Geometry geometry() const;
  std::int64_t size() const;

  // Returns less than `length` only at the end of the file.
  std::int64_t read(std::int64_t offset, std::int64_t length, std::byte* bytes) const;
  void write(std::int64_t offset, std::int64_t length, const std::byte* bytes);

  void resize(std::int64_t size);
  void allocate(std::int64_t size);
  void sync();
  // A network file system may report a failed write only now.
  void close();

 private:
  const std::string path_;
  Descriptor file_;
  std::atomic<bool> has_changes_ = false;
};

}  // namespace weft::io
