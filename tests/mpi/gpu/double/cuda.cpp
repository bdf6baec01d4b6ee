// The double of libcuda. GPU_DOUBLE_PTX names a folder that gets a copy of each module that is loaded.
#include <cstdlib>
#include <fstream>

#include "ptx.hpp"

using namespace gpu_double;

namespace {

constexpr int stub_library = 34, no_compiler = 221;
constexpr unsigned host_type = 1, device_type = 2, unified_type = 4;

// A primary context keeps its handle through a reset.
struct Primary {
  Context* life = nullptr;
  int references = 0;
};

bool is_initialized = false;
std::array<Primary, device_count> primaries;
std::deque<Kernel> kernels;
thread_local std::vector<Primary*> stack;

int why_unusable() { return has_fault("stub") ? stub_library : is_initialized ? success : not_initialized; }

Primary& primary_of(int device) {
  require(is_initialized, "CUDA is not initialised");
  return primaries.at(device);
}

Context& current() {
  require(!stack.empty() && stack.back()->life, "no living context is current");
  return *stack.back()->life;
}

void end_life(Primary& primary) {
  if (primary.life) primary.life->destroy();
  primary.life = nullptr;
}

template <class Value>
void answer(void* place, Value value) {
  *static_cast<Value*>(place) = value;
}

// Pools and mapped virtual memory have no context, and the latter may claim to be host memory.
void describe(const Allocation* found, Address address, int attribute, void* place) {
  const bool has_context = found && found->kind != Kind::pooled && found->kind != Kind::mapped;
  const bool is_host_type = found && (found->kind == Kind::pinned || found->kind == Kind::mapped);
  switch (attribute) {
    case 1: return answer(place, has_context ? &primaries[found->context->device] : nullptr);
    case 2: return answer(place, !found ? 0 : is_host_type ? host_type : device_type);
    case 4: return answer<Address>(place, !found || found->is_on_host() ? address : 0);
    case 7: return answer<std::uint64_t>(place, found && !has_fault("no_buffer_ids") ? found->id : 0);
    case 8: return answer<unsigned>(place, found && found->kind == Kind::managed);
    case 9: return answer<int>(place, found ? found->context->device : -2);
    default: violation("the double does not know that attribute");
  }
}

struct Copy2d {
  struct Side {
    std::size_t x, y;
    unsigned type;
    Address host, device, array;
    std::size_t pitch;

    Address first() const {
      require(type == unified_type, "the double knows only unified addresses");
      return device + y * pitch + x;
    }
  };
  Side from, to;
  std::size_t width, height;
};

// Runs the body of an entry point that succeeds or ends the process.
template <class Body>
int perform(const char* name, Body body) {
  const Call call(name);
  body();
  return success;
}

}  // namespace

extern "C" {

int cuInit(unsigned flags) {
  const Call call(__func__);
  ++counter("initialisations");
  require(flags == 0, "unknown flags");
  if (has_fault("no_device")) return no_device;
  is_initialized = true;
  return why_unusable();
}

int cuDeviceGetCount(int* count) {
  const Call call(__func__);
  if (why_unusable() == success) *count = device_count;
  return why_unusable();
}

int cuDeviceGet(int* device, int ordinal) {
  return perform(__func__, [&] { *device = static_cast<int>(&primary_of(ordinal) - primaries.data()); });
}

int cuDeviceGetUuid(unsigned char* uuid, int device) {
  return perform(__func__, [&] { std::fill_n(uuid, 16, 0xc0 + (&primary_of(device) - primaries.data())); });
}

int cuGetErrorName(int status, const char** name) {
  *name = status == illegal_address ? "CUDA_ERROR_ILLEGAL_ADDRESS" : nullptr;
  return *name ? success : invalid_value;
}

int cuPointerGetAttributes(unsigned count, const int* attributes, void** places, Address address) {
  const Call call(__func__);
  for (unsigned i = 0; why_unusable() == success && i < count; ++i)
    describe(allocation_at(address), address, attributes[i], places[i]);
  return why_unusable();
}

int cuDevicePrimaryCtxRetain(Primary** context, int device) {
  return perform(__func__, [&] {
    Primary& primary = *(*context = &primary_of(device));
    ++primary.references;
    if (!primary.life) primary.life = new Context(device);
  });
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return perform(__func__, [&] {
    require(primary_of(device).references > 0, "the context is not retained");
    if (--primary_of(device).references == 0) end_life(primary_of(device));
  });
}

int cuDevicePrimaryCtxReset_v2(int device) {
  return perform(__func__, [&] { end_life(primary_of(device)); });
}

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  *flags = 0;
  return perform(__func__, [&] { *is_active = primary_of(device).life != nullptr; });
}

int cuCtxGetCurrent(Primary** context) {
  return perform(__func__, [&] { *context = stack.empty() ? nullptr : stack.back(); });
}

int cuCtxSetCurrent(Primary* context) {
  return perform(__func__, [&] {
    if (!stack.empty()) stack.pop_back();
    if (context) stack.push_back(context);
  });
}

int cuCtxGetDevice(int* device) {
  if (stack.empty()) return invalid_context;
  return perform(__func__, [&] { *device = current().device; });
}

int cuCtxPushCurrent_v2(Primary* context) {
  return perform(__func__, [&] {
    require(context && context->life, "the context is not alive");
    stack.push_back(context);
  });
}

int cuCtxPopCurrent_v2(Primary** context) {
  return perform(__func__, [&] {
    require(!stack.empty(), "no context is current");
    *context = stack.back();
    stack.pop_back();
  });
}

int cuStreamCreate(Stream** stream, unsigned flags) {
  return perform(__func__, [&] { *stream = current().make_stream(flags); });
}

int cuStreamSynchronize(Stream* stream) {
  const Call call(__func__);
  return current().wait_for(stream);
}

int cuEventCreate(Event** event, unsigned flags) {
  return perform(__func__, [&] { *event = current().make_event(flags); });
}

int cuEventRecord(Event* event, Stream* stream) {
  return perform(__func__, [&] { current().record(event, stream); });
}

int cuEventSynchronize(Event* event) {
  return perform(__func__, [&] { current().wait_for(event); });
}

int cuEventQuery(Event* event) {
  const Call call(__func__);
  return query(*event);
}

int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  return perform(__func__, [&] { current().wait_in(stream, event); });
}

int cuStreamAddCallback(Stream* stream, void (*callback)(Stream*, int, void*), void* argument, unsigned) {
  return perform(__func__, [&] { (stream ? *stream : current().own(stream)).add_callback(callback, argument); });
}

int cuFlushGPUDirectRDMAWrites(int target, int scope) {
  require(target == 0 && (scope == 100 || scope == 200), "unknown flags");
  return perform(__func__, [&] {
    current();
    flush_writes_of_cards();
  });
}

// Mapped virtual memory refuses it.
int cuPointerSetAttribute(const unsigned* value, int attribute, Address address) {
  const Call call(__func__);
  require(attribute == 6, "the double does not know that attribute");
  Allocation* const found = allocation_at(address);
  if (!found || found->kind == Kind::mapped) return invalid_value;
  found->has_synchronous_operations = *value;
  return success;
}

int cuMemAlloc_v2(Address* base, std::size_t size) {
  const Call call(__func__);
  return try_allocate(current(), base, size);
}

int cuMemAllocManaged(Address* base, std::size_t size, unsigned) {
  return perform(__func__, [&] { *base = allocate(current(), Kind::managed, size); });
}

int cuMemAllocAsync(Address* base, std::size_t size, Stream*) {
  return perform(__func__, [&] { *base = allocate(current(), Kind::pooled, size); });
}

int cuMemFree_v2(Address base) {
  return perform(__func__, [&] { release(base, {Kind::device, Kind::managed, Kind::pooled}); });
}

int cuMemHostAlloc(Address* base, std::size_t size, unsigned flags) {
  require(flags <= 7, "unknown flags");
  return perform(__func__, [&] { *base = allocate(current(), Kind::pinned, size); });
}

int cuMemFreeHost(Address base) {
  return perform(__func__, [&] { release(base, {Kind::pinned}); });
}

// Physical memory is made only when it is mapped, and may always be reached.
int cuMemCreate(std::uint64_t* handle, std::size_t size, const void*, std::uint64_t) {
  return perform(__func__, [&] { *handle = size; });
}
int cuMemRelease(std::uint64_t) { return success; }
int cuMemSetAccess(Address, std::size_t, const void*, std::size_t) { return success; }

int cuMemAddressReserve(Address* base, std::size_t size, std::size_t, Address, std::uint64_t) {
  return perform(__func__, [&] { *base = reserve(size); });
}

int cuMemAddressFree(Address base, std::size_t) {
  return perform(__func__, [&] { unreserve(base); });
}

int cuMemMap(Address base, std::size_t size, std::size_t, std::uint64_t, std::uint64_t) {
  return perform(__func__, [&] { allocate(current(), Kind::mapped, size, base); });
}

int cuMemUnmap(Address base, std::size_t) {
  return perform(__func__, [&] { release(base, {Kind::mapped}); });
}

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return perform(__func__, [&] { measure_memory(free, total); });
}

int cuMemGetAddressRange_v2(Address* base, std::size_t* size, Address address) {
  const Call call(__func__);
  const Allocation* allocation = allocation_at(address);
  return allocation && allocation->context == &current() ? find_range(base, size, address) : not_found;
}

int cuIpcGetMemHandle(IpcHandle* handle, Address base) {
  const Call call(__func__);
  current();
  return export_memory(handle, base);
}

int cuIpcOpenMemHandle_v2(Address* base, IpcHandle handle, unsigned flags) {
  const Call call(__func__);
  require(flags == 1, "peer access must be enabled lazily");
  return open_memory(current(), base, handle);
}

int cuIpcCloseMemHandle(Address base) {
  return perform(__func__, [&] { close_memory(current(), base); });
}

int cuMemcpyAsync(Address to, Address from, std::size_t length, Stream* stream) {
  const Call call(__func__);
  return copy(current().own(stream), to, 0, from, 0, length, 1);
}

int cuMemcpy2DAsync_v2(const Copy2d* rows, Stream* stream) {
  const Call call(__func__);
  return copy(current().own(stream), rows->to.first(), rows->to.pitch, rows->from.first(), rows->from.pitch,
              rows->width, rows->height);
}

int cuModuleLoadData(Kernel** module, const char* ptx) {
  const Call call(__func__);
  if (has_fault("no_compiler")) return no_compiler;
  *module = &kernels.emplace_back(current(), ptx);
  if (const char* folder = std::getenv("GPU_DOUBLE_PTX"))
    std::ofstream(std::string(folder) + "/" + std::to_string(std::hash<std::string>()(ptx)) + ".ptx") << ptx;
  return success;
}

int cuModuleGetFunction(Kernel** kernel, Kernel* module, const char* name) {
  *kernel = module;
  return perform(__func__, [&] { require(module->name == name, "the module has no such kernel"); });
}

int cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                   unsigned threads_y, unsigned threads_z, unsigned, Stream* stream, std::uint64_t** places,
                   void** extra) {
  return perform(__func__, [&] {
    require(&kernel->context == &current(), "the kernel is not of the current context");
    require(blocks > 0 && blocks < 1U << 31 && threads > 0 && threads <= 1024, "the grid is out of range");
    require(blocks_y * blocks_z * threads_y * threads_z == 1 && !extra, "the double knows only plain launches");
    std::vector<std::uint64_t> arguments(kernel->parameter_count());
    for (std::uint64_t& argument : arguments) argument = **places++;
    ++counter("kernels");
    current().own(stream).put([=] { kernel->run(blocks, threads, arguments); });
  });
}

}  // extern "C"
