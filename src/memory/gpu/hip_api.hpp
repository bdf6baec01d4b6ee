// The part of AMD's HIP that Weft uses, so that building needs no toolkit. It is the same from ROCm 5.2 to 7.
#pragma once

#include "memory/gpu/driver.hpp"

namespace weft::memory::gpu::hip {

enum class Attribute { buffer_id = 7, ordinal = 9 };
enum class CopyKind { device_to_device = 3, inferred = 4 };

// hipPointerAttribute_t.
struct Pointer {
  int type;
  int device;
  void *on_device, *on_host;
  int is_managed;
  unsigned flags;
};

// ROCm 6 renumbered the types, and gave this one's old number to host memory.
constexpr int device_type(int version) { return version < 60'000'000 ? 1 : 2; }

struct Api {
  Entry<Status(int*)> get_version;
  Entry<Status(int*)> count_devices;
  Entry<Status(int*)> get_device;
  Entry<Status(int)> set_device;
  Entry<Status(unsigned count, const Attribute*, void* const* values, const void*)> query_pointer;
  Entry<Status(Pointer*, const void*)> describe_pointer;
  Entry<Status(std::byte*, const std::byte*, std::size_t, CopyKind, Stream)> copy;
  Entry<Status(std::byte*, std::size_t to_pitch, const std::byte*, std::size_t from_pitch, std::size_t width,
               std::size_t height, CopyKind, Stream)>
      copy_2d;
  Entry<Status(void* properties, int device)> describe_device;
};

// These leave the thread's last error as it is, or are meant to take it.
struct Errors {
  Status (*peek)();
  Status (*take)();
  const char* (*name)(Status);
};

// The start of hsa_amd_pointer_info_t, of the runtime beneath HIP.
struct HsaPointer {
  std::uint32_t size;
  int type;  // zero for memory that it does not know
};

using Program = struct OpaqueProgram*;

// hiprtc.
struct Compiler {
  Status (*create)(Program*, const char* source, const char* name, int headers, const char** texts, const char** names);
  Status (*compile)(Program, int count, const char** options);
  Status (*measure)(Program, std::size_t*);
  Status (*fetch)(Program, char* code);
  Status (*destroy)(Program*);
};

template <class Bind>
void for_each_symbol(Compiler& api, Bind bind) {
  bind(api.create, "hiprtcCreateProgram");
  bind(api.compile, "hiprtcCompileProgram");
  bind(api.measure, "hiprtcGetCodeSize");
  bind(api.fetch, "hiprtcGetCode");
  bind(api.destroy, "hiprtcDestroyProgram");
}

// Calls `bind(entry point, symbol)` for each.
template <class Bind>
void for_each_symbol(Driver::Common& common, Api& api, Bind bind) {
  bind(common.get_device, "hipDeviceGet");
  bind(common.identify_device, "hipDeviceGetUuid");
  bind(common.make_stream, "hipStreamCreateWithFlags");
  bind(common.wait_for_stream, "hipStreamSynchronize");
  bind(common.make_event, "hipEventCreateWithFlags");
  bind(common.record_event, "hipEventRecord");
  bind(common.wait_for_event, "hipEventSynchronize");
  bind(common.allocate, "hipMalloc");
  bind(common.free, "hipFree");
  bind(common.allocate_pinned, "hipHostMalloc");
  bind(common.find_range, "hipMemGetAddressRange");
  bind(common.export_memory, "hipIpcGetMemHandle");
  bind(common.open_memory, "hipIpcOpenMemHandle");
  bind(common.close_memory, "hipIpcCloseMemHandle");
  bind(common.query_event, "hipEventQuery");
  bind(common.wait_in_stream, "hipStreamWaitEvent");
  bind(common.add_callback, "hipStreamAddCallback");
  bind(common.load_module, "hipModuleLoadData");
  bind(common.find_kernel, "hipModuleGetFunction");
  bind(common.launch, "hipModuleLaunchKernel");
  bind(api.get_version, "hipRuntimeGetVersion");
  bind(api.count_devices, "hipGetDeviceCount");
  bind(api.get_device, "hipGetDevice");
  bind(api.set_device, "hipSetDevice");
  bind(api.describe_device, "hipGetDeviceProperties");
  bind(api.query_pointer, "hipDrvPointerGetAttributes");
  bind(api.describe_pointer, "hipPointerGetAttributes");
  bind(api.copy, "hipMemcpyAsync");
  bind(api.copy_2d, "hipMemcpy2DAsync");
}

}  // namespace weft::memory::gpu::hip
