// Stands between the library and the kernel, by defining the C library's functions in the test program. File locks
// always fail, as on a Lustre that is mounted without them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nfs_client_double.hpp"

namespace weft::test {

struct FileSystem {
  struct Range {
    std::int64_t offset, length;
  };

  // Every other read or write is interrupted, and the rest are cut short.
  bool stutters = false;
  // Accesses from this offset on fail with `error`.
  std::int64_t limit = INT64_MAX;
  int error = 0;
  // The next fdatasync fails with this. As in Linux, the one after it finds nothing left to write, and succeeds.
  int sync_error = 0;

  // Lustre keeps a file's stripes, and these are those of the one file.
  bool is_lustre = false;
  std::uint32_t stripe_size = 1 << 20;
  std::uint16_t stripe_count = 1;

  // The files are on NFS, and this process has a mount of its own.
  std::optional<NfsClient> nfs;

  std::vector<Range> reads, writes;
  int lock_calls = 0, sync_calls = 0;
};

inline FileSystem file_system;

}  // namespace weft::test
