#include "file_system_double.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <utility>

using weft::test::file_system;

namespace {

// Not the library's shared memory, nor its pipes and sockets.
bool is_on_nfs(int file) {
  struct stat status {};
  return file_system.nfs && syscall(SYS_fstat, file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0;
}

int refuse(int error) {
  errno = error;
  return -1;
}

ssize_t transfer(long call, std::vector<weft::test::FileSystem::Range>& log, int file, void* bytes, size_t length,
                 off_t offset) {
  static int calls;
  if (file_system.stutters && ++calls % 2) return refuse(EINTR);
  if (file_system.stutters) length = std::min<size_t>(length, 1 + calls % 1021);
  if (offset >= file_system.limit) return refuse(file_system.error);
  length = std::min<size_t>(length, file_system.limit - offset);
  log.push_back({offset, static_cast<std::int64_t>(length)});
  if (!is_on_nfs(file)) return syscall(call, file, bytes, length, offset);
  return call == SYS_pread64 ? file_system.nfs->read(file, bytes, length, offset)
                             : file_system.nfs->write(file, bytes, length, offset);
}

int describe(long result, struct statfs* system) {
  if (file_system.is_lustre) system->f_type = 0x0BD00BD0;
  if (file_system.nfs) system->f_type = NFS_SUPER_MAGIC;
  return static_cast<int>(result);
}

// Only a file that was opened with O_LOV_DELAY_CREATE has no stripes yet. Of its two flags, the kernel keeps O_ASYNC.
int serve_lustre(int file, bool sets, char* description) {
  constexpr std::uint32_t magic = 0x0BD10BD0;
  constexpr int size_at = 24, count_at = 28;
  if (!file_system.is_lustre) return refuse(ENOTTY);
  if (std::memcmp(description, &magic, 4) != 0) return refuse(EINVAL);
  if (sets && !(fcntl(file, F_GETFL) & O_ASYNC)) return refuse(EEXIST);
  if (sets && (description[size_at] != 0 || description[size_at + 1] != 0)) return refuse(EINVAL);
  const auto copy = [&](void* kept, int at, int size) {
    sets ? std::memcpy(kept, description + at, size) : std::memcpy(description + at, kept, size);
  };
  copy(&file_system.stripe_size, size_at, 4);
  copy(&file_system.stripe_count, count_at, 2);
  return 0;
}

int refuse_lock() {
  ++file_system.lock_calls;
  return refuse(ENOSYS);
}

}  // namespace

#define LAST_ARGUMENT(after)                   \
  va_list arguments;                           \
  va_start(arguments, after);                  \
  char* const last = va_arg(arguments, char*); \
  va_end(arguments)

ssize_t pread(int file, void* bytes, size_t length, off_t offset) {
  return transfer(SYS_pread64, file_system.reads, file, bytes, length, offset);
}
ssize_t pwrite(int file, const void* bytes, size_t length, off_t offset) {
  return transfer(SYS_pwrite64, file_system.writes, file, const_cast<void*>(bytes), length, offset);
}

int open(const char* path, int flags, ...) {
  LAST_ARGUMENT(flags);
  const auto permissions = static_cast<mode_t>(reinterpret_cast<std::uintptr_t>(last));
  if (file_system.nfs) return file_system.nfs->open(path, flags, permissions);
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, permissions));
}
int unlink(const char* path) noexcept {
  return file_system.nfs ? file_system.nfs->unlink(path) : unlinkat(AT_FDCWD, path, 0);
}

int ftruncate(int file, off_t size) noexcept {
  return is_on_nfs(file) ? file_system.nfs->truncate(file, size) : static_cast<int>(syscall(SYS_ftruncate, file, size));
}
// NFS has this only since version 4.2.
int fallocate(int file, int mode, off_t offset, off_t length) {
  return is_on_nfs(file) ? refuse(EOPNOTSUPP) : static_cast<int>(syscall(SYS_fallocate, file, mode, offset, length));
}

int fdatasync(int file) {
  ++file_system.sync_calls;
  if (file_system.sync_error) return refuse(std::exchange(file_system.sync_error, 0));
  return static_cast<int>(syscall(SYS_fdatasync, file));
}
int posix_fadvise(int file, off_t offset, off_t length, int advice) noexcept {
  if (is_on_nfs(file) && advice == POSIX_FADV_DONTNEED) file_system.nfs->drop_pages(file);
  return syscall(SYS_fadvise64, file, offset, length, advice) == 0 ? 0 : errno;
}

int fstat(int file, struct stat* status) noexcept {
  const long result = syscall(SYS_fstat, file, status);
  if (!is_on_nfs(file)) return static_cast<int>(result);
  status->st_size = file_system.nfs->size_of(file);
  status->st_dev = getpid();
  return 0;
}
int statx(int file, const char* path, int flags, unsigned wanted, struct statx* status) noexcept {
  const long result = syscall(SYS_statx, file, path, flags, wanted, status);
  if (!is_on_nfs(file)) return static_cast<int>(result);
  if (flags & AT_STATX_FORCE_SYNC) file_system.nfs->refresh_size(file);
  status->stx_size = file_system.nfs->size_of(file);
  return 0;
}

int statfs(const char* path, struct statfs* system) noexcept {
  return describe(syscall(SYS_statfs, path, system), system);
}
int fstatfs(int file, struct statfs* system) noexcept { return describe(syscall(SYS_fstatfs, file, system), system); }

int ioctl(int file, unsigned long request, ...) noexcept {
  LAST_ARGUMENT(request);
  const bool sets = request == _IOW('f', 154, long);
  if (sets || request == _IOW('f', 155, long)) return serve_lustre(file, sets, last);
  return static_cast<int>(syscall(SYS_ioctl, file, request, last));
}

int flock(int, int) noexcept { return refuse_lock(); }
int lockf(int, int, off_t) { return refuse_lock(); }
int fcntl(int file, int command, ...) {
  LAST_ARGUMENT(command);
  for (const int locking : {F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW})
    if (command == locking) return refuse_lock();
  if (command == F_SETFL && (reinterpret_cast<std::uintptr_t>(last) & O_DIRECT) && is_on_nfs(file)) {
    file_system.nfs->direct.insert(file);
    return 0;
  }
  return static_cast<int>(syscall(SYS_fcntl, file, command, last));
}
