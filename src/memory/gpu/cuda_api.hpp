// The part of NVIDIA's driver API that Weft uses, so that building needs no toolkit. It is that of CUDA 11.0.
#pragma once

#include "memory/gpu/driver.hpp"

namespace weft::memory::gpu::cuda {

using Module = struct OpaqueModule*;

enum class Attribute { context = 1, memory_type = 2, host_pointer = 4, buffer_id = 7, is_managed = 8, ordinal = 9 };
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
  Status (*initialize)(unsigned flags);
  Status (*count_devices)(int*);
  Status (*name_error)(Status, const char**);
  Status (*query_pointer)(unsigned count, const Attribute*, void* const* values, const void*);
  Status (*current_context)(Site*);
  Status (*current_device)(int*);
  Status (*push_context)(Site);
  Status (*pop_context)(Site*);
  Status (*primary_context_state)(int device, unsigned* flags, int* is_active);
  Status (*retain_primary_context)(Site*, int device);
  Status (*release_primary_context)(int device);
  Status (*copy)(std::byte*, const std::byte*, std::size_t, Stream);
  Status (*copy_2d)(const Copy2d*, Stream);
  Status (*load_module)(Module*, const char* ptx);
  Status (*find_kernel)(Kernel*, Module, const char* name);
  Status (*launch)(Kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, Stream, const void** arguments, void** extra);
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
  bind(api.load_module, "cuModuleLoadData");
  bind(api.find_kernel, "cuModuleGetFunction");
  bind(api.launch, "cuLaunchKernel");
}

}  // namespace weft::memory::gpu::cuda
