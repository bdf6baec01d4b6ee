// Files without names, through which Weft's processes hand each other data.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/descriptor.hpp"

namespace weft {

Descriptor make_memory_file(const char* name, std::string_view contents = {});
void overwrite(const Descriptor& file, std::string_view contents);
// Sets `errno` if it fails. Beyond `ulimit -f` that is EFBIG, where the kernel would send a signal.
bool try_resize(const Descriptor& file, std::size_t size);

// The link in /proc to a memory file that another process has open.
std::optional<std::string> find_memory_file(pid_t process, std::string_view name);
// For reading, also after that process has died. Closed unless the link still leads to a file of that name.
Descriptor open_memory_file(const std::string& link, std::string_view name);

// Both are empty if the file cannot be read.
std::string contents_of(const std::string& path);
std::string contents_of(const Descriptor& file);

}  // namespace weft
