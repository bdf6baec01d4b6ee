// An open file, and the system calls on it. A failure has the error class that MPI names for it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "io/lustre.hpp"

namespace weft::io {

// What a file system tells of the accesses that suit a file.
struct Geometry {
  std::int64_t block_size = 0;
  Striping striping;
  bool is_on_nfs = false;
};

class Storage {
 public:
  // `flags` and `permissions` are those of open(2). `name` may start with a file system's prefix, such as "lustre:".
  Storage(std::string_view name, int flags, mode_t permissions, Striping striping);
  // Opens a file that another process has just opened, or made, with these flags.
  Storage(std::string_view name, int flags);
  static void remove(std::string_view name);

  // Absolute, so that it outlasts a change of the working folder.
  const std::string& path() const { return path_; }
  Geometry geometry() const;
  std::int64_t size() const;

  // The processes of a node have the same cache of the file if they have the same device.
  std::int64_t device() const;
  // Another cache of the file may be written to meanwhile. Only on NFS does that call for anything.
  void expect_other_writers();
  // Makes later reads find what other caches have synchronised.
  void refresh();

  // Returns less than `length` only at the end of the file.
  std::int64_t read(std::int64_t offset, std::int64_t length, std::byte* bytes) const;
  void write(std::int64_t offset, std::int64_t length, const std::byte* bytes);

  // Some bytes of the file, to be written to. Null unless all who write to it do so through this kernel's page cache.
  using Mapping = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;
  Mapping map(std::int64_t offset, std::int64_t length);

  void resize(std::int64_t size);
  void allocate(std::int64_t size);
  // Once this has failed it always does: the kernel reports lost bytes only once, and does not try them again.
  void sync();
  void require_no_failed_sync() const;
  // A network file system may report a failed write only now.
  void close();

 private:
  void adopt(int descriptor);
  void revalidate_attributes() const;
  void allocate_by_writing(std::int64_t size);

  const std::string path_;
  Descriptor file_;
  std::once_flag has_reopened_;
  Descriptor mappable_;  // the file again, since only one that is open for reading too can be mapped
  std::atomic<bool> has_changes_ = false;
  int sync_error_ = 0;
  bool is_on_nfs_ = false, is_direct_ = false;
};

}  // namespace weft::io
