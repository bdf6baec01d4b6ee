#include "diagnosis/stack.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "diagnosis/places.hpp"

namespace weft::diagnosis {
namespace {

// Enough to get past UPC++'s headers, which are compiled into the program.
constexpr std::size_t most_frames = 6;

std::string demangled(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  const std::string_view full = name && symbol[0] == '_' ? name.get() : symbol;
  return std::string(full.substr(0, full.find('(')));
}

Frame frame_at(const void* return_address) {
  const auto* call = static_cast<const char*>(return_address) - 1;
  Dl_info found{};
  link_map* library = nullptr;
  if (!dladdr1(call, &found, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP)) return {};
  std::error_code missing;
  return {std::filesystem::weakly_canonical(*library->l_name ? library->l_name : "/proc/self/exe", missing),
          found.dli_sname ? demangled(found.dli_sname) : "", reinterpret_cast<std::uintptr_t>(call) - library->l_addr};
}

// MPI_Send for pmpi_send_f08_, MPI_SEND or any other name of the Fortran procedure.
std::string function_behind(std::string name) {
  name = name.substr(0, std::min(name.find("_f08"), name.find_last_not_of('_') + 1));
  name.erase(0, name.find('_') + 1);
  for (char& letter : name) letter = static_cast<char>((&letter == name.data() ? toupper : tolower)(letter));
  return "MPI_" + name;
}

}  // namespace

WaitingThread this_threads_call() {
  std::array<void*, 64> addresses{};
  const int depth = backtrace(addresses.data(), addresses.size());
  WaitingThread thread{"the end of the program"};
  for (int i = 0; i < depth && thread.frames.size() < most_frames; ++i) {
    Frame frame = frame_at(addresses[i]);
    const std::string& symbol = frame.symbol;
    // A sanitizer puts itself in front of `backtrace`.
    if (i == 0 && !is_in(frame, {"libweft"})) continue;
    if (!thread.frames.empty() || !is_in_weft(frame))
      thread.frames.push_back(std::move(frame));
    else if (is_in(frame, {"libupcxx"}))
      thread.call = symbol.starts_with("upcxx::") && !symbol.starts_with("upcxx::detail") ? symbol : "a UPC++ wait";
    else if (is_in(frame, {"libmpi", "libmpi_abi"}) && (symbol.starts_with("MPI") || symbol.starts_with("PMPI")))
      thread.call = symbol.substr(symbol.find("MPI"));
    else if (is_in(frame, {"libmpi_mpifh"}) && symbol.find('_') != std::string::npos)
      thread.call = function_behind(symbol);
  }
  return thread;
}

}  // namespace weft::diagnosis
