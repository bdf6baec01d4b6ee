#include "nfs_client_double.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace weft::test {
namespace {

constexpr off_t page_size = 4096;

struct stat on_server(int file) {
  struct stat status {};
  syscall(SYS_fstat, file, &status);
  return status;
}

}  // namespace

int NfsClient::open(const char* path, int flags, mode_t permissions) {
  if (missing_.contains(path) && !(flags & O_CREAT)) {
    errno = ENOENT;
    return -1;
  }
  missing_.erase(path);
  const int file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, permissions));
  if (file < 0) return file;
  direct.erase(file);
  refresh_size(file);
  return file;
}

int NfsClient::unlink(const char* path) {
  missing_.insert(path);
  return static_cast<int>(syscall(SYS_unlinkat, AT_FDCWD, path, 0));
}

ssize_t NfsClient::read(int file, void* bytes, size_t length, off_t offset) {
  if (direct.contains(file)) return syscall(SYS_pread64, file, bytes, length, offset);
  if (offset >= size_of(file)) return 0;
  const off_t within = offset % page_size;
  const size_t count = std::min<size_t>(length, size_of(file) - offset);
  return static_cast<ssize_t>(page_at(file, offset - within).copy(static_cast<char*>(bytes), count, within));
}

ssize_t NfsClient::write(int file, const void* bytes, size_t length, off_t offset) {
  Cache& cache = cache_of(file);
  const off_t within = offset % page_size, start = offset - within;
  const off_t count = std::min<off_t>(static_cast<off_t>(length), page_size - within);
  cache.size = std::max(cache.size, offset + count);
  if (direct.contains(file)) cache.pages.erase(start);
  if (!cache.pages.contains(start)) return syscall(SYS_pwrite64, file, bytes, count, offset);
  const std::string& page = cache.pages[start].replace(within, count, static_cast<const char*>(bytes), count);
  return syscall(SYS_pwrite64, file, page.data(), std::min(page_size, cache.size - start), start) < 0 ? -1 : count;
}

int NfsClient::truncate(int file, off_t size) {
  if (size == size_of(file)) return 0;
  cache_of(file) = {.size = size};
  return static_cast<int>(syscall(SYS_ftruncate, file, size));
}

void NfsClient::refresh_size(int file) { cache_of(file).size = on_server(file).st_size; }

NfsClient::Cache& NfsClient::cache_of(int file) { return caches_[on_server(file).st_ino]; }

std::string& NfsClient::page_at(int file, off_t start) {
  const auto [entry, is_new] = cache_of(file).pages.try_emplace(start, page_size, '\0');
  if (is_new) syscall(SYS_pread64, file, entry->second.data(), page_size, start);
  return entry->second;
}

}  // namespace weft::test
