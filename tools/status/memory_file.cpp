#include "status/memory_file.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <fstream>

#include "base/error.hpp"

namespace weft::tools {

Descriptor make_memory_file(const char* name, std::string_view contents) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file.is_open()) fail_with_errno("make a file in memory");
  overwrite(file, contents);
  return file;
}

void overwrite(const Descriptor& file, std::string_view contents) {
  // Beyond the limit, the kernel would send a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && contents.size() > limit.rlim_cur) {
    errno = EFBIG;
    fail_with_errno("write a file in memory");
  }
  if (!contents.empty() && pwrite(file.number(), contents.data(), contents.size(), 0) != std::ssize(contents))
    fail_with_errno("write a file in memory");
}

std::string contents_of(const std::string& path) {
  std::ifstream file(path);
  std::string bytes;
  for (char block[4096]; file.read(block, sizeof block).gcount() > 0;) bytes.append(block, file.gcount());
  return bytes;
}

std::string contents_of(const Descriptor& file) { return contents_of(text("/proc/self/fd/{}", file.number())); }

}  // namespace weft::tools
