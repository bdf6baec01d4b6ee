#include "base/memory_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>

#include "base/error.hpp"

namespace weft {
namespace {

bool fits_file_limit(std::size_t size) {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return true;
  errno = EFBIG;
  return false;
}

std::string link_to(const Descriptor& file) { return text("/proc/self/fd/{}", file.number()); }

bool leads_to_memory_file(const std::filesystem::path& link, std::string_view name) {
  std::error_code gone;
  return std::filesystem::read_symlink(link, gone).string().starts_with(text("/memfd:{}", name));
}

}  // namespace

Descriptor make_memory_file(const char* name, std::string_view contents) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file.is_open()) fail_with_errno("make a file in memory");
  overwrite(file, contents);
  return file;
}

void overwrite(const Descriptor& file, std::string_view contents) {
  if (contents.empty()) return;
  if (!fits_file_limit(contents.size()) ||
      pwrite(file.number(), contents.data(), contents.size(), 0) != std::ssize(contents))
    fail_with_errno("write a file in memory");
}

bool try_resize(const Descriptor& file, std::size_t size) {
  return fits_file_limit(size) && ftruncate(file.number(), static_cast<off_t>(size)) == 0;
}

std::optional<std::string> find_memory_file(pid_t process, std::string_view name) {
  std::error_code gone;
  for (std::filesystem::directory_iterator link(text("/proc/{}/fd", process), gone), end; link != end;
       link.increment(gone))
    if (leads_to_memory_file(link->path(), name)) return link->path();
  return std::nullopt;
}

// The descriptor may since have become a pipe or a device, which must not even be opened. So it is held first.
Descriptor open_memory_file(const std::string& link, std::string_view name) {
  const Descriptor unopened(open(link.c_str(), O_PATH | O_CLOEXEC));
  const std::string held = link_to(unopened);
  return Descriptor(leads_to_memory_file(held, name) ? open(held.c_str(), O_RDONLY | O_CLOEXEC) : -1);
}

std::string contents_of(const std::string& path) {
  std::ifstream file(path);
  std::string bytes;
  for (char block[4096]; file.read(block, sizeof block).gcount() > 0;) bytes.append(block, file.gcount());
  return bytes;
}

std::string contents_of(const Descriptor& file) { return contents_of(link_to(file)); }

}  // namespace weft
