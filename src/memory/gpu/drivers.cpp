#include "memory/gpu/drivers.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/settings.hpp"
#include "memory/gpu/vendors.hpp"

namespace weft::memory::gpu {
namespace {

// In the order of loading, for as long as `visit` returns true.
template <class Visit>
void for_each_library(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* erased) -> int { return !(*static_cast<Visit*>(erased))(*library); },
      &visit);
}

std::vector<std::string> loaded_paths() {
  std::vector<std::string> paths;
  for_each_library([&](const dl_phdr_info& library) {
    paths.emplace_back(library.dlpi_name);
    return true;
  });
  return paths;
}

unsigned long long loads_so_far() {
  unsigned long long loads = 0;
  for_each_library([&](const dl_phdr_info& library) {
    loads = library.dlpi_adds;
    return false;
  });
  return loads;
}

// Python packages bring copies of HIP under longer names.
std::optional<Vendor> vendor_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.starts_with("libcuda.so")) return Vendor::cuda;
  if (name.starts_with("libamdhip64")) return Vendor::hip;
  return std::nullopt;
}

// The reference is never given back, so the library stays.
void* hold(const std::string& path) { return dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD); }

}  // namespace

bool is_loaded(Vendor vendor) {
  return settings::gpu.enabled() &&
         std::ranges::any_of(loaded_paths(), [&](const std::string& path) { return vendor_of(path) == vendor; });
}

void Drivers::start_watching() {
  is_off_ = !settings::gpu.enabled();
  if (is_off_) {
    watched_ = &nothing;
    return;
  }
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  stack_end_ = getauxval(AT_RANDOM);
  stack_start_ = stack_end_ - std::min<std::uintptr_t>({stack.rlim_cur / 2, 8 << 20, stack_end_});
  heap_start_ = reinterpret_cast<std::uintptr_t>(sbrk(0));

  link_map* last = nullptr;
  if (void* library = hold(loaded_paths().back())) dlinfo(library, RTLD_DI_LINKMAP, &last);
  notice_new_libraries();
  const std::lock_guard lock(mutex_);
  const bool has_driver = std::ranges::any_of(owned_, [](const auto& loaded) { return loaded->driver != nullptr; });
  if (last && !has_driver) watched_ = reinterpret_cast<const void* const*>(&last->l_next);
}

// No driver puts memory on the first thread's stack or below the heap's break, and asking one takes some 100 ns.
bool Drivers::is_plainly_host(const void* address) const {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  return (place >= stack_start_ && place < stack_end_) ||
         (place >= heap_start_ && place < reinterpret_cast<std::uintptr_t>(sbrk(0)));
}

std::optional<Drivers::Found> Drivers::find(const void* address) {
  if (is_off_ || !address || is_plainly_host(address)) return std::nullopt;
  notice_new_libraries();
  for (const Loaded* loaded = newest_; loaded; loaded = loaded->next)
    if (loaded->driver)
      if (const auto allocation = loaded->driver->find(address)) return Found{*loaded->driver, *allocation};
  return std::nullopt;
}

void Drivers::notice_new_libraries() {
  const unsigned long long loads = loads_so_far();
  if (loads == loads_seen_) return;
  for (const std::string& path : loaded_paths())
    if (const auto vendor = vendor_of(path)) adopt(path, *vendor);
  loads_seen_ = loads;
}

// The loader is called without the lock, since a library's constructor may be calling MPI.
void Drivers::adopt(const std::string& path, Vendor vendor) {
  void* library = hold(path);
  if (!library) return;
  auto driver = vendor == Vendor::cuda ? make_cuda_driver(library, fatal_) : make_hip_driver(library, fatal_);
  const std::lock_guard lock(mutex_);
  if (std::ranges::any_of(owned_, [&](const auto& loaded) { return loaded->path == path; })) return;
  newest_ = owned_.emplace_back(std::make_unique<Loaded>(Loaded{path, std::move(driver), newest_})).get();
}

Driver* Drivers::load(Vendor vendor) {
  if (!settings::gpu.enabled()) return nullptr;
  const auto open = [](const std::string& name) { return dlopen(name.c_str(), RTLD_LAZY) != nullptr; };
  if (vendor == Vendor::cuda) open("libcuda.so.1");
  const char* const rocm = std::getenv("ROCM_PATH");
  for (const std::string& folder : {std::string(), std::string(rocm ? rocm : "/opt/rocm") + "/lib/"})
    for (const char* version : {"7", "6", "5"})
      if (vendor == Vendor::hip && !is_loaded(vendor)) open(folder + "libamdhip64.so." + version);
  notice_new_libraries();
  for (const Loaded* loaded = newest_; loaded; loaded = loaded->next)
    if (vendor_of(loaded->path) == vendor) return loaded->driver.get();
  return nullptr;
}

// A machine has one CUDA driver, which may as well be loaded now. But a program may bring a HIP of its own, which one
// that was loaded earlier would displace. So without HIP, the kernel's driver answers for it.
bool Drivers::supports(Vendor vendor) {
  if (vendor == Vendor::hip && !is_loaded(vendor))
    return settings::gpu.enabled() && access("/dev/kfd", R_OK | W_OK) == 0;
  Driver* const driver = load(vendor);
  return driver && driver->count_devices() > 0;
}

}  // namespace weft::memory::gpu
