// From addresses to functions and lines. Ranks mostly run the same code, so each place is looked up once.
#pragma once

#include <chrono>
#include <map>

#include "common/failure.hpp"
#include "unwind/process.hpp"

namespace weft::tools {

class Symbols {
 public:
  // A frame for the call, after one for each function that was inlined there.
  const Words& frames_at(const Process& process, Dwarf_Addr address);

 private:
  std::map<std::pair<std::string, Dwarf_Addr>, Words> known_;
  // A large program's tables take long to read, and the stack is worth more than its lines.
  const std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(5);
};

// Zero if the file has no such symbol.
Dwarf_Addr address_of(std::string_view symbol, Dwfl_Module* file);

// Whether the file's name starts with one of those.
bool is_of(std::initializer_list<std::string_view> prefixes, Dwfl_Module* file);
inline bool is_libc(Dwfl_Module* file) { return is_of({"libc.so", "libc-", "libpthread"}, file); }

}  // namespace weft::tools
