#include "io/storage.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <system_error>

#include "base/error.hpp"
#include "base/units.hpp"
#include "io/nfs.hpp"
#include "io/pages.hpp"

namespace weft::io {
namespace {

// Other MPIs choose a driver by these. Weft asks the file system itself.
constexpr std::array prefixes{
    "ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:", "pvfs2:", "daos:", "beegfs:", "ime:", "quobyte:"};

ErrorClass class_of(int cause) {
  switch (cause) {
    case ENOENT: return ErrorClass::no_such_file;
    case EEXIST: return ErrorClass::file_exists;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP: return ErrorClass::bad_file;
    case EACCES:
    case EPERM: return ErrorClass::access;
    case EROFS: return ErrorClass::read_only;
    case ENOSPC: return ErrorClass::no_space;
    case EDQUOT: return ErrorClass::quota;
    case EBUSY:
    case ETXTBSY: return ErrorClass::file_in_use;
    case ENOMEM: return ErrorClass::no_mem;
    default: return ErrorClass::io;
  }
}

// The reason comes before the path, which may be cut short in an error string.
[[noreturn]] void fail_on(const std::string& path, int cause, std::string_view action) {
  fail(class_of(cause), "{}: cannot {} \"{}\"", std::generic_category().message(cause), action, path);
}

std::string path_of(std::string_view name) {
  const auto* prefix = std::ranges::find_if(prefixes, [&](const char* known) { return name.starts_with(known); });
  std::string path(name.substr(prefix == prefixes.end() ? 0 : name.find(':') + 1));
  if (path.empty()) fail(ErrorClass::bad_file, "the file name \"{}\" is empty", name);
  if (std::array<char, PATH_MAX> folder; path[0] != '/' && getcwd(folder.data(), folder.size()))
    return text("{}/{}", folder.data(), path);
  return path;
}

struct stat status_of(const Descriptor& file, const std::string& path) {
  struct stat status {};
  if (TEMP_FAILURE_RETRY(fstat(file.number(), &status)) != 0) fail_on(path, errno, "examine");
  return status;
}

bool has_one_page_cache(const Descriptor& file) {
  constexpr std::array<std::int64_t, 5> local{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                              OVERLAYFS_SUPER_MAGIC};
  struct statfs system {};
  return fstatfs(file.number(), &system) == 0 && std::ranges::count(local, system.f_type) > 0;
}

int open_path(const std::string& path, int flags, mode_t permissions) {
  nfs::revalidate_folder_of(path);
  return TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, permissions));
}

}  // namespace

Storage::Storage(std::string_view name, int flags, mode_t permissions, Striping striping) : path_(path_of(name)) {
  if ((flags & O_CREAT) && (striping.size != 0 || striping.count != 0) && lustre::create(path_, permissions, striping))
    flags &= ~O_EXCL;
  adopt(open_path(path_, flags, permissions));
}

Storage::Storage(std::string_view name, int flags) : path_(path_of(name)) {
  int descriptor = open_path(path_, flags & O_ACCMODE, 0);
  if (descriptor < 0 && errno == ENOENT && (flags & O_CREAT))
    descriptor = nfs::open_if_on_server(path_, flags & O_ACCMODE);
  adopt(descriptor);
}

void Storage::adopt(int descriptor) {
  if (descriptor < 0) fail_on(path_, errno, "open");
  file_ = Descriptor(descriptor);
  is_on_nfs_ = nfs::holds(descriptor);
  refresh();
}

void Storage::remove(std::string_view name) {
  const std::string path = path_of(name);
  nfs::revalidate_folder_of(path);
  if (unlink(path.c_str()) != 0) fail_on(path, errno, "delete");
}

Geometry Storage::geometry() const {
  const struct stat status = status_of(file_, path_);
  if (S_ISDIR(status.st_mode)) fail_on(path_, EISDIR, "open");
  return {status.st_blksize, lustre::striping_of(file_.number()), is_on_nfs_};
}

std::int64_t Storage::size() const {
  revalidate_attributes();
  return status_of(file_, path_).st_size;
}

std::int64_t Storage::device() const { return static_cast<std::int64_t>(status_of(file_, path_).st_dev); }

void Storage::expect_other_writers() {
  if (is_on_nfs_ && !nfs::bypass_cache(file_.number())) fail_on(path_, errno, "bypass NFS's cache of");
  is_direct_ = is_on_nfs_;
}

void Storage::refresh() {
  if (!is_on_nfs_ || is_direct_) return;
  revalidate_attributes();
  nfs::drop_pages(file_.number());
}

void Storage::revalidate_attributes() const {
  if (is_on_nfs_ && !nfs::revalidate_attributes(file_.number())) fail_on(path_, errno, "examine");
}

std::int64_t Storage::read(std::int64_t offset, std::int64_t length, std::byte* bytes) const {
  std::int64_t done = 0;
  while (done < length) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(file_.number(), bytes + done, length - done, offset + done));
    if (count == 0) break;
    if (const int cause = errno; count < 0)
      fail_on(path_, cause, text("read {} bytes at offset {} of", length - done, offset + done));
    done += count;
  }
  return done;
}

void Storage::write(std::int64_t offset, std::int64_t length, const std::byte* bytes) {
  for (std::int64_t done = 0; done < length;) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(file_.number(), bytes + done, length - done, offset + done));
    if (const int cause = count < 0 ? errno : ENOSPC; count <= 0)
      fail_on(path_, cause, text("write {} bytes at offset {} of", length - done, offset + done));
    has_changes_.store(true, std::memory_order_release);
    done += count;
  }
}

Storage::Mapping Storage::map(std::int64_t offset, std::int64_t length) {
  std::call_once(has_reopened_, [this] {
    if (S_ISREG(status_of(file_, path_).st_mode) && has_one_page_cache(file_))
      mappable_ = Descriptor(open(text("/proc/self/fd/{}", file_.number()).c_str(), O_RDWR | O_CLOEXEC));
  });
  if (mappable_.number() < 0) return nullptr;
  const std::int64_t head = offset % sysconf(_SC_PAGESIZE);
  void* first = mmap(nullptr, head + length, PROT_WRITE, MAP_SHARED, mappable_.number(), offset - head);
  if (first == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(first) + head, [this, first, size = head + length](std::byte*) {
            munmap(first, size);
            has_changes_.store(true, std::memory_order_release);
          }};
}

// An NFS client does nothing if it believes that the file has this size already.
void Storage::resize(std::int64_t size) {
  revalidate_attributes();
  if (TEMP_FAILURE_RETRY(ftruncate(file_.number(), size)) != 0) fail_on(path_, errno, "resize");
  has_changes_ = true;
}

void Storage::allocate(std::int64_t size) {
  if (size > 0 && TEMP_FAILURE_RETRY(fallocate(file_.number(), 0, 0, size)) != 0) {
    if (const int cause = errno; cause != EOPNOTSUPP) fail_on(path_, cause, text("allocate {} bytes for", size));
    allocate_by_writing(size);
  }
  has_changes_ = true;
}

// posix_fallocate would make a call for each page, and write zeros past a stale size. The holes in a file that cannot
// be read stay.
void Storage::allocate_by_writing(std::int64_t size) {
  constexpr std::int64_t piece = 4 * MiB;
  const std::int64_t old_size = this->size();
  const bool is_readable = (fcntl(file_.number(), F_GETFL) & O_ACCMODE) != O_WRONLY;
  Pages buffer;
  std::byte* bytes = buffer.reserve(std::min(size, piece));
  for (std::int64_t offset = is_readable ? 0 : old_size; offset < size; offset += piece) {
    const std::int64_t length = std::min(size - offset, piece);
    const std::int64_t found = offset < old_size ? read(offset, length, bytes) : 0;
    std::memset(bytes + found, 0, length - found);
    write(offset, length, bytes);
  }
}

// A device such as /dev/null has nothing to synchronise, and says so with EINVAL.
void Storage::sync() {
  if (has_changes_.exchange(false) && TEMP_FAILURE_RETRY(fdatasync(file_.number())) != 0 && errno != EINVAL)
    sync_error_ = errno;
  require_no_failed_sync();
}

void Storage::require_no_failed_sync() const {
  if (sync_error_ != 0) fail_on(path_, sync_error_, "synchronise");
}

void Storage::close() {
  mappable_ = Descriptor();
  if (::close(file_.release()) != 0 && errno != EINTR) fail_on(path_, errno, "close");
}

}  // namespace weft::io
