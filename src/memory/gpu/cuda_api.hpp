// The part of NVIDIA's driver API that Weft uses, so that building needs no toolkit. It is that of CUDA 11.0.
#pragma once

#include "memory/gpu/driver.hpp"

namespace weft::memory::gpu::cuda {

enum class Attribute {
  context = 1,
  memory_type = 2,
  host_pointer = 4,
  synchronous_operations = 6,
  buffer_id = 7,
  is_managed = 8,
  ordinal = 9
};
inline constexpr int in_current_context = 0, to_owner = 100;
enum class MemoryType { none = 0, host = 1, device = 2, unified = 4 };

// CUDA_MEMCPY2D.
struct Copy2d {
  struct Side {
    std::size_t x, y;
    MemoryType type;
    const void* host;
    const std::byte* device;
    void* array;
    std::size_t pitch;
  };
  Side from, to;
  std::size_t width, height;
};

struct Api {
  Entry<Status(unsigned flags)> initialize;
  Entry<Status(int*)> count_devices;
  Entry<Status(Status, const char**)> name_error;
  Entry<Status(unsigned count, const Attribute*, void* const* values, const void*)> query_pointer;
  Entry<Status(Site*)> current_context;
  Entry<Status(int*)> current_device;
  Entry<Status(Site)> push_context;
  Entry<Status(Site*)> pop_context;
  Entry<Status(int device, unsigned* flags, int* is_active)> primary_context_state;
  Entry<Status(Site*, int device)> retain_primary_context;
  Entry<Status(int device)> release_primary_context;
  Entry<Status(std::byte*, const std::byte*, std::size_t, Stream)> copy;
  Entry<Status(const Copy2d*, Stream)> copy_2d;
  Entry<Status(const void* value, Attribute, const void*)> set_attribute;
  Entry<Status(int target, int scope)> flush_writes;  // from CUDA 11.3
};

// Calls `bind(entry point, symbol)` for each.
template <class Bind>
void for_each_symbol(Driver::Common& common, Api& api, Bind bind) {
  bind(common.get_device, "cuDeviceGet");
  bind(common.identify_device, "cuDeviceGetUuid");
  bind(common.make_stream, "cuStreamCreate");
  bind(common.wait_for_stream, "cuStreamSynchronize");
  bind(common.make_event, "cuEventCreate");
  bind(common.record_event, "cuEventRecord");
  bind(common.wait_for_event, "cuEventSynchronize");
  bind(common.allocate, "cuMemAlloc_v2");
  bind(common.free, "cuMemFree_v2");
  bind(common.allocate_pinned, "cuMemHostAlloc");
  bind(common.find_range, "cuMemGetAddressRange_v2");
  bind(common.export_memory, "cuIpcGetMemHandle");
  bind(common.open_memory, "cuIpcOpenMemHandle_v2");
  bind(common.close_memory, "cuIpcCloseMemHandle");
  bind(common.query_event, "cuEventQuery");
  bind(common.wait_in_stream, "cuStreamWaitEvent");
  bind(common.add_callback, "cuStreamAddCallback");
  bind(common.load_module, "cuModuleLoadData");
  bind(common.find_kernel, "cuModuleGetFunction");
  bind(common.launch, "cuLaunchKernel");
  bind(api.initialize, "cuInit");
  bind(api.count_devices, "cuDeviceGetCount");
  bind(api.name_error, "cuGetErrorName");
  bind(api.query_pointer, "cuPointerGetAttributes");
  bind(api.current_context, "cuCtxGetCurrent");
  bind(api.current_device, "cuCtxGetDevice");
  bind(api.push_context, "cuCtxPushCurrent_v2");
  bind(api.pop_context, "cuCtxPopCurrent_v2");
  bind(api.primary_context_state, "cuDevicePrimaryCtxGetState");
  bind(api.retain_primary_context, "cuDevicePrimaryCtxRetain");
  bind(api.release_primary_context, "cuDevicePrimaryCtxRelease_v2");
  bind(api.copy, "cuMemcpyAsync");
  bind(api.copy_2d, "cuMemcpy2DAsync_v2");
  bind(api.set_attribute, "cuPointerSetAttribute");
}

}  // namespace weft::memory::gpu::cuda
