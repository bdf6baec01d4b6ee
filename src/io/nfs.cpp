#include "io/nfs.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

#include "io/paths.hpp"

namespace weft::io::nfs {
namespace {

bool revalidate(int descriptor, const char* path, int flags) {
  struct statx status {};
  return TEMP_FAILURE_RETRY(statx(descriptor, path, flags | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status)) == 0;
}

}  // namespace

bool holds(int descriptor) {
  struct statfs system {};
  struct stat status {};
  return TEMP_FAILURE_RETRY(fstatfs(descriptor, &system)) == 0 && system.f_type == NFS_SUPER_MAGIC &&
         fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

// Only an attempt to create the file always reaches the server.
int open_if_on_server(const std::string& path, int flags) {
  const auto create = [&](int more) {
    return TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CREAT | O_CLOEXEC | more, 0));
  };
  if (struct statfs system{}; statfs(folder_of(path).c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC) {
    const int made = create(O_EXCL);
    if (made < 0 && errno == EEXIST) return create(0);
    if (made >= 0) {
      close(made);
      unlink(path.c_str());
    }
  }
  errno = ENOENT;
  return -1;
}

void revalidate_folder_of(const std::string& path) { revalidate(AT_FDCWD, folder_of(path).c_str(), 0); }
bool revalidate_attributes(int descriptor) { return revalidate(descriptor, "", AT_EMPTY_PATH); }
bool bypass_cache(int descriptor) { return fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_DIRECT) == 0; }
void drop_pages(int descriptor) { posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED); }

}  // namespace weft::io::nfs
