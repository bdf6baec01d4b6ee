// A function is named by its module and its offset there. A module is known by its build id, or else by its file's
// name, so ranks may load libraries at any address and in any order.
#include <dlfcn.h>
#include <link.h>

#include <string_view>

#include "pgas/runtime.hpp"

namespace weft::pgas {
namespace {

struct Module {
  std::uint32_t id;
  std::uintptr_t start, size;
};

// Most calls are for the same module as the last.
[[gnu::tls_model("initial-exec")]] constinit thread_local Module last_module{};

std::string_view build_id_of(const dl_phdr_info& module) {
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [&](std::uintptr_t offset) {
      return offset + -offset % std::max<std::uintptr_t>(segment.p_align, 4);
    };
    const std::uintptr_t first = module.dlpi_addr + segment.p_vaddr;
    for (std::uintptr_t next = first; next < first + segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(next);
      const std::string_view vendor(reinterpret_cast<const char*>(&note + 1), note.n_namesz);
      const std::uintptr_t contents = padded(next + sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID && vendor.starts_with("GNU"))
        return {reinterpret_cast<const char*>(contents), note.n_descsz};
      next = padded(contents + note.n_descsz);
    }
  }
  return {};
}

Module describe_module(const dl_phdr_info& module) {
  std::uintptr_t start = UINTPTR_MAX, end = 0;
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X)) continue;
    start = std::min(start, module.dlpi_addr + segment.p_vaddr);
    end = std::max(end, module.dlpi_addr + segment.p_vaddr + segment.p_memsz);
  }
  const std::string_view path = module.dlpi_name, build_id = build_id_of(module);
  const std::size_t hash =
      std::hash<std::string_view>()(build_id.empty() ? path.substr(path.rfind('/') + 1) : build_id);
  return {std::max(static_cast<std::uint32_t>(hash), 1U), start, end > start ? end - start : 0};
}

class Modules {
 public:
  template <class Wanted>
  std::optional<Module> find(Wanted is_wanted) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = std::ranges::find_if(known_, is_wanted); known != known_.end()) return *known;
    }
    std::vector<std::pair<Module, std::string>> loaded;
    dl_iterate_phdr(
        [](dl_phdr_info* module, std::size_t, void* list) {
          static_cast<decltype(loaded)*>(list)->emplace_back(describe_module(*module), module->dlpi_name);
          return 0;
        },
        &loaded);
    const auto found = std::ranges::find_if(loaded, [&](const auto& each) { return is_wanted(each.first); });
    if (found == loaded.end()) return std::nullopt;
    // The reference is never given back, so what is remembered stays true.
    if (!found->second.empty()) dlopen(found->second.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    const std::lock_guard lock(mutex_);
    return known_.emplace_back(found->first);
  }

 private:
  std::mutex mutex_;
  std::vector<Module> known_;
};

template <class Wanted>
const Module& module_where(Wanted is_wanted, const char* otherwise) {
  if (is_wanted(last_module)) return last_module;
  static Modules& modules = *new Modules;
  const std::optional<Module> found = modules.find(is_wanted);
  if (!found) upcxx::detail::fatal(otherwise);
  return last_module = *found;
}

}  // namespace
}  // namespace weft::pgas

namespace upcxx::detail {

using namespace weft::pgas;

std::uint64_t encode_function(function pointer) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (!address) return 0;
  const Module& module = module_where([&](const Module& each) { return address - each.start < each.size; },
                                      "upcxx::rpc: the function is in neither the program nor a shared library");
  return std::uint64_t{module.id} << 32 | (address - module.start);
}

function decode_function(std::uint64_t code) noexcept {
  if (!code) return nullptr;
  const Module& module = module_where([&](const Module& each) { return each.id == code >> 32; },
                                      "an RPC has come for a program or library that this rank has not loaded. All "
                                      "ranks must run the same build, and open a library before it is called");
  return reinterpret_cast<function>(module.start + static_cast<std::uint32_t>(code));
}

}  // namespace upcxx::detail
