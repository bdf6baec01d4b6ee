#include "support/gpu.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "support/job.hpp"
#include "support/random_type.hpp"

namespace weft::test {
namespace {

constexpr std::size_t mapping_unit = 2 << 20;
void* const default_stream = nullptr;
int device = 0;

bool is_cuda() { return vendor() == Vendor::cuda; }

void* library() {
  static void* const loaded = [] {
    for (const char* name : {"libcuda.so.1", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"})
      if (std::string_view(name).starts_with("libcuda") == is_cuda())
        if (void* found = dlopen(name, RTLD_NOW)) return found;
    require(false, "the library of TEST_GPU's vendor can be loaded", __FILE__, __LINE__);
    return static_cast<void*>(nullptr);
  }();
  return loaded;
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library(), name));
  require(function && function(arguments...) == 0, name, __FILE__, __LINE__);
}

// Ranks take the devices in turn.
template <class... Arguments>
void call_either(const char* in_cuda, const char* in_hip, Arguments... arguments) {
  [[maybe_unused]] static const bool has_started = (gpu::use_device(rank), true);
  call(is_cuda() ? in_cuda : in_hip, arguments...);
}

std::size_t mapped_size(std::size_t size) { return (size / mapping_unit + 1) * mapping_unit; }

void* map_on_device(std::size_t size) {
  constexpr int pinned = 1, on_device = 1, readable_and_writable = 3;
  const int properties[8]{pinned, 0, on_device, device}, access[]{on_device, device, readable_and_writable};
  constexpr std::uint64_t zero = 0;
  std::uint64_t physical = 0;
  void* first = nullptr;
  call_either("cuMemCreate", "", &physical, size, properties, zero);
  call("cuMemAddressReserve", &first, size, zero, zero, zero);
  call("cuMemMap", first, size, zero, physical, zero);
  call("cuMemRelease", physical);
  call("cuMemSetAccess", first, size, access, std::size_t{1});
  return first;
}

}  // namespace

Vendor vendor() {
  static const char* const name = std::getenv("TEST_GPU");
  return !name ? Vendor::none : std::string_view(name) == "cuda" ? Vendor::cuda : Vendor::hip;
}

Kind random_kind() {
  static Random random{rank};
  constexpr Kind kinds[]{Kind::host, Kind::device, Kind::device, Kind::managed};
  return vendor() == Vendor::none ? Kind::host : kinds[random.between(0, 3)];
}

Memory::Memory(Kind kind, std::size_t size) : kind_(kind), size_(size) {
  constexpr unsigned attach_globally = 1;
  const std::size_t asked = size + 1;  // a GPU refuses zero
  switch (kind) {
    case Kind::host: first_ = std::malloc(asked); break;
    case Kind::device: call_either("cuMemAlloc_v2", "hipMalloc", &first_, asked); break;
    case Kind::managed: call_either("cuMemAllocManaged", "hipMallocManaged", &first_, asked, attach_globally); break;
    case Kind::pinned: call_either("cuMemHostAlloc", "hipHostMalloc", &first_, asked, 0U); break;
    case Kind::pooled: call_either("cuMemAllocAsync", "hipMallocAsync", &first_, asked, default_stream); break;
    case Kind::mapped: first_ = map_on_device(mapped_size(size)); break;
  }
}

Memory::~Memory() {
  if (kind_ == Kind::host) {
    std::free(first_);
  } else if (kind_ == Kind::pinned) {
    call_either("cuMemFreeHost", "hipHostFree", first_);
  } else if (kind_ == Kind::mapped) {
    call("cuMemUnmap", first_, mapped_size(size_));
    call("cuMemAddressFree", first_, mapped_size(size_));
  } else {
    call_either("cuMemFree_v2", "hipFree", first_);
  }
}

void Memory::copy(void* to, const void* from, std::size_t length) const {
  if (length == 0) return;
  if (kind_ == Kind::host) return static_cast<void>(std::memcpy(to, from, length));
  gpu::start_copy(to, from, length);
  gpu::wait();
}

namespace gpu {

void use_device(int number) {
  int count = 0;
  if (is_cuda()) call("cuInit", 0U);
  call(is_cuda() ? "cuDeviceGetCount" : "hipGetDeviceCount", &count);
  device = number % count;
  if (!is_cuda()) return call("hipSetDevice", device);
  void* context = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, device);
  call("cuCtxSetCurrent", context);
}

void reset_device() {
  call_either("cuDevicePrimaryCtxReset_v2", "hipDeviceReset", device);
  use_device(device);
}

std::size_t free_bytes() {
  std::size_t free = 0, total = 0;
  call_either("cuMemGetInfo_v2", "hipMemGetInfo", &free, &total);
  return free;
}

void* make_stream() {
  void* stream = nullptr;
  call_either("cuStreamCreate", "hipStreamCreateWithFlags", &stream, 0U);
  return stream;
}

void start_copy(void* to, const void* from, std::size_t length, void* stream) {
  constexpr int inferred_direction = 4;
  is_cuda() ? call("cuMemcpyAsync", to, from, length, stream)
            : call("hipMemcpyAsync", to, from, length, inferred_direction, stream);
}

void wait(void* stream) { call_either("cuStreamSynchronize", "hipStreamSynchronize", stream); }

void* symbol(const char* name) { return dlsym(library(), name); }

bool is_double() { return dlsym(library(), "gpu_double_count") != nullptr; }

long count_of(const char* counter) {
  return is_double() ? reinterpret_cast<long (*)(const char*)>(dlsym(library(), "gpu_double_count"))(counter) : 0;
}

}  // namespace gpu
}  // namespace weft::test
