// The double of libamdhip64, built once for each ROCM_MAJOR. It also stands for the HSA runtime beneath.
#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include "hip_kernels.hpp"

using namespace gpu_double;

namespace {

constexpr int host_type = ROCM_MAJOR == 5 ? 0 : 1, device_type = host_type + 1, managed_type = 3;
constexpr int device_to_device = 3, inferred_direction = 4, invalid_device = 101, hsa_not_initialized = 0x100b;

struct Pointer {
  int type, device;
  Address on_device, on_host;
  int is_managed;
  unsigned flags;
};

bool is_started = false, has_faulted = false;
std::array<Context*, device_count> lives;
thread_local int current_device = 0, last_error = success;

Context& current() {
  Context*& life = lives.at(current_device);
  return *(life ? life : life = new Context(current_device));
}

// Any call starts the runtime. Before ROCm 7 each sets the thread's last error, and from then on a failure sticks.
template <class Body>
int perform(const char* name, Body body) {
  const Call call(name);
  if (!std::exchange(is_started, true)) ++counter("initialisations");
  int status = success;
  if (has_fault("no_device"))
    status = no_device;
  else if (ROCM_MAJOR == 7 && has_faulted)
    status = illegal_address;
  else if constexpr (std::is_void_v<decltype(body())>)
    body();
  else
    status = body();
  if (ROCM_MAJOR < 7 || (status != success && status != not_ready)) last_error = status;
  return status;
}

}  // namespace

extern "C" {

int hsa_system_get_info(int attribute, std::uint16_t* version) {
  const Call call(__func__);
  require(attribute == 0, "the double does not know that attribute");
  *version = 1;
  return is_started ? success : hsa_not_initialized;
}

int hsa_amd_pointer_info(Address address, std::uint32_t* size_and_type, void*, void*, void*) {
  const Call call(__func__);
  size_and_type[1] = allocation_at(address) != nullptr;
  return success;
}

// As a kernel does that goes astray.
void gpu_double_fault() { has_faulted = true; }

int hipPeekAtLastError() { return last_error; }
int hipGetLastError() { return std::exchange(last_error, success); }
const char* hipGetErrorName(int status) {
  return status == illegal_address ? "hipErrorIllegalAddress" : "hipErrorUnknown";
}

int hipRuntimeGetVersion(int* version) {
  return perform(__func__, [&] { *version = ROCM_MAJOR * 10'000'000 + 200'000; });
}

int hipGetDeviceCount(int* count) {
  return perform(__func__, [&] { *count = device_count; });
}

int hipDeviceGet(int* device, int ordinal) {
  return perform(__func__, [&] { *device = ordinal; });
}

int hipDeviceGetUuid(unsigned char* uuid, int device) {
  return perform(__func__, [&] { std::fill_n(uuid, 16, 'a' + device); });
}

int hipGetDevice(int* device) {
  return perform(__func__, [&] { *device = current_device; });
}

int hipSetDevice(int device) {
  return perform(__func__, [&] {
    if (device < 0 || device >= device_count) return invalid_device;
    current_device = device;
    return int{success};
  });
}

int hipDeviceReset() {
  return perform(__func__, [&] {
    current().destroy();
    lives[current_device] = nullptr;
  });
}

// It hides the failure of each single attribute. A buffer's id has 32 bits.
int hipDrvPointerGetAttributes(unsigned count, const int* attributes, std::int32_t** places, Address address) {
  return perform(__func__, [&] {
    if (!address) return invalid_value;
    const Allocation* found = allocation_at(address);
    for (unsigned i = 0; i < count; ++i) {
      require(attributes[i] == 7 || attributes[i] == 9, "the double does not know that attribute");
      if (attributes[i] == 7 && !has_fault("no_buffer_ids")) *places[i] = found ? static_cast<int>(found->id) : 0;
      if (attributes[i] == 9) *places[i] = found ? found->context->device : -2;
    }
    return success;
  });
}

int hipPointerGetAttributes(Pointer* pointer, Address address) {
  return perform(__func__, [&] {
    const Allocation* found = allocation_at(address);
    *pointer = {.device = -2};
    if (!found) return ROCM_MAJOR == 5 || (ROCM_MAJOR == 6 && !address) ? invalid_value : success;
    const bool is_managed = found->kind == Kind::managed;
    const int type = is_managed && ROCM_MAJOR > 5 ? managed_type : found->is_on_host() ? host_type : device_type;
    *pointer = {type, found->context->device, address, found->is_on_host() ? address : 0, is_managed};
    return success;
  });
}

int hipStreamCreateWithFlags(Stream** stream, unsigned flags) {
  return perform(__func__, [&] { *stream = current().make_stream(flags); });
}

int hipStreamSynchronize(Stream* stream) {
  return perform(__func__, [&] { return current().wait_for(stream); });
}

int hipEventCreateWithFlags(Event** event, unsigned flags) {
  return perform(__func__, [&] { *event = current().make_event(flags); });
}

int hipEventRecord(Event* event, Stream* stream) {
  // Work that follows the card's writes over the bus cannot pass them.
  return perform(__func__, [&] {
    flush_writes_of_cards();
    current().record(event, stream);
  });
}

int hipEventSynchronize(Event* event) {
  return perform(__func__, [&] { current().wait_for(event); });
}

int hipEventQuery(Event* event) {
  return perform(__func__, [&] { return query(*event); });
}

int hipStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  return perform(__func__, [&] { current().wait_in(stream, event); });
}

int hipStreamAddCallback(Stream* stream, void (*callback)(Stream*, int, void*), void* argument, unsigned) {
  return perform(__func__, [&] { (stream ? *stream : current().own(stream)).add_callback(callback, argument); });
}

int hipGetDeviceProperties(char* properties, int) {
  return perform(__func__, [&] {
    std::strcpy(properties, "AMD gfx in name only");  // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    std::ranges::copy(architecture, properties + 396);
  });
}

int hipModuleLoadData(Context** module, const char* code) {
  require(code == architecture, "the code object is not for this GPU");
  return perform(__func__, [&] { *module = &current(); });
}

int hipModuleGetFunction(HipKernel** kernel, Context* module, const char* name) {
  return perform(__func__, [&] { *kernel = new HipKernel(*module, name); });
}

int hipModuleLaunchKernel(const HipKernel* kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                          unsigned threads, unsigned threads_y, unsigned threads_z, unsigned, Stream* stream,
                          std::uint64_t** places, void** extra) {
  return perform(__func__, [&] {
    require(&kernel->context == &current(), "the kernel is not of the current device");
    require(blocks_y * blocks_z * threads_y * threads_z == 1 && !extra, "the double knows only plain launches");
    ++counter("kernels");
    current().own(stream).put(kernel->with(std::uint64_t{blocks} * threads, places));
  });
}

int hipMalloc(Address* base, std::size_t size) {
  return perform(__func__, [&] { return try_allocate(current(), base, size); });
}

int hipMallocManaged(Address* base, std::size_t size, unsigned) {
  return perform(__func__, [&] { *base = allocate(current(), Kind::managed, size); });
}

int hipMallocAsync(Address* base, std::size_t size, Stream*) {
  return perform(__func__, [&] { *base = allocate(current(), Kind::pooled, size); });
}

int hipFree(Address base) {
  return perform(__func__, [&] { release(base, {Kind::device, Kind::managed, Kind::pooled}); });
}

int hipHostMalloc(Address* base, std::size_t size, unsigned flags) {
  require(flags <= 7, "the double does not know those flags");
  return perform(__func__, [&] { *base = allocate(current(), Kind::pinned, size); });
}

int hipHostFree(Address base) {
  return perform(__func__, [&] { release(base, {Kind::pinned}); });
}

int hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return perform(__func__, [&] { measure_memory(free, total); });
}

int hipMemGetAddressRange(Address* base, std::size_t* size, Address address) {
  return perform(__func__, [&] { return find_range(base, size, address); });
}

int hipIpcGetMemHandle(IpcHandle* handle, Address base) {
  return perform(__func__, [&] { return export_memory(handle, base); });
}

int hipIpcOpenMemHandle(Address* base, IpcHandle handle, unsigned flags) {
  constexpr unsigned lazy_peer_access = ROCM_MAJOR == 5 ? 0 : 1;
  return perform(__func__,
                 [&] { return flags == lazy_peer_access ? open_memory(current(), base, handle) : invalid_value; });
}

int hipIpcCloseMemHandle(Address base) {
  return perform(__func__, [&] { close_memory(current(), base); });
}

int hipMemcpyAsync(Address to, Address from, std::size_t length, int direction, Stream* stream) {
  require(direction == inferred_direction, "the double knows only inferred directions");
  return perform(__func__, [&] { return copy(current().own(stream), to, 0, from, 0, length, 1); });
}

int hipMemcpy2DAsync(Address to, std::size_t to_pitch, Address from, std::size_t from_pitch, std::size_t width,
                     std::size_t height, int direction, Stream* stream) {
  require(direction == (ROCM_MAJOR == 5 ? device_to_device : inferred_direction),
          "ROCm 5 misplaces host addresses if it infers the direction, and the others should infer it");
  require(ROCM_MAJOR > 5 || (allocation_at(to) && allocation_at(from)), "both addresses must be known to HIP");
  return perform(__func__, [&] { return copy(current().own(stream), to, to_pitch, from, from_pitch, width, height); });
}

}  // extern "C"
