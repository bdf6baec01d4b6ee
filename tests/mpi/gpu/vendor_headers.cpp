// Compiles only if what Weft assumes of a vendor's library agrees with that vendor's header.
#include <cstddef>

#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))
#define SAME_FIELD(Ours, ours, Theirs, theirs) SAME(offsetof(Ours, ours), offsetof(Theirs, theirs))

template <class Type>
struct Shape;
// The number and the sizes of the parameters.
template <class Result, class... Parameters>
struct Shape<Result (*)(Parameters...)> {
  static constexpr std::size_t value = [] {
    std::size_t digest = sizeof(Result);
    ((digest = 67 * digest + sizeof(Parameters)), ...);  // NOLINT(bugprone-sizeof-expression)
    return digest;
  }();
};
#define SAME_CALL(ours, theirs) SAME(Shape<decltype(ours)>::value, Shape<decltype(&(theirs))>::value)

#include "memory/gpu/cuda_api.hpp"
#include "memory/gpu/hip_api.hpp"
using namespace weft::memory::gpu;
using Common = Driver::Common;

#if __has_include(<cuda.h>)
#include <cuda.h>
SAME(ordered_after_default_stream, CU_STREAM_DEFAULT);
SAME(event_without_timing, CU_EVENT_DISABLE_TIMING);
SAME(portable_and_mapped, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
SAME(lazy_peer_access, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
SAME(sizeof(IpcHandle), sizeof(CUipcMemHandle));
SAME(cuda::Attribute::context, CU_POINTER_ATTRIBUTE_CONTEXT);
SAME(cuda::Attribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(cuda::Attribute::host_pointer, CU_POINTER_ATTRIBUTE_HOST_POINTER);
SAME(cuda::Attribute::buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID);
SAME(cuda::Attribute::is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(cuda::Attribute::ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME(cuda::MemoryType::host, CU_MEMORYTYPE_HOST);
SAME(cuda::MemoryType::device, CU_MEMORYTYPE_DEVICE);
SAME(cuda::MemoryType::unified, CU_MEMORYTYPE_UNIFIED);
SAME(sizeof(cuda::Copy2d), sizeof(CUDA_MEMCPY2D));
SAME_FIELD(cuda::Copy2d, from.type, CUDA_MEMCPY2D, srcMemoryType);
SAME_FIELD(cuda::Copy2d, from.device, CUDA_MEMCPY2D, srcDevice);
SAME_FIELD(cuda::Copy2d, from.pitch, CUDA_MEMCPY2D, srcPitch);
SAME_FIELD(cuda::Copy2d, to.device, CUDA_MEMCPY2D, dstDevice);
SAME_FIELD(cuda::Copy2d, width, CUDA_MEMCPY2D, WidthInBytes);
SAME(sizeof(Uuid), sizeof(CUuuid));
SAME_CALL(Common::identify_device, cuDeviceGetUuid);
SAME_CALL(Common::make_stream, cuStreamCreate);
SAME_CALL(Common::wait_for_stream, cuStreamSynchronize);
SAME_CALL(Common::make_event, cuEventCreate);
SAME_CALL(Common::record_event, cuEventRecord);
SAME_CALL(Common::wait_for_event, cuEventSynchronize);
SAME_CALL(Common::allocate, cuMemAlloc_v2);
SAME_CALL(Common::free, cuMemFree_v2);
SAME_CALL(Common::allocate_pinned, cuMemHostAlloc);
SAME_CALL(Common::find_range, cuMemGetAddressRange_v2);
SAME_CALL(Common::export_memory, cuIpcGetMemHandle);
SAME_CALL(Common::open_memory, cuIpcOpenMemHandle_v2);
SAME_CALL(Common::close_memory, cuIpcCloseMemHandle);
SAME_CALL(cuda::Api::initialize, cuInit);
SAME_CALL(cuda::Api::count_devices, cuDeviceGetCount);
SAME_CALL(Common::get_device, cuDeviceGet);
SAME_CALL(cuda::Api::name_error, cuGetErrorName);
SAME_CALL(cuda::Api::query_pointer, cuPointerGetAttributes);
SAME_CALL(cuda::Api::current_context, cuCtxGetCurrent);
SAME_CALL(cuda::Api::current_device, cuCtxGetDevice);
SAME_CALL(cuda::Api::push_context, cuCtxPushCurrent_v2);
SAME_CALL(cuda::Api::pop_context, cuCtxPopCurrent_v2);
SAME_CALL(cuda::Api::primary_context_state, cuDevicePrimaryCtxGetState);
SAME_CALL(cuda::Api::retain_primary_context, cuDevicePrimaryCtxRetain);
SAME_CALL(cuda::Api::release_primary_context, cuDevicePrimaryCtxRelease_v2);
SAME_CALL(cuda::Api::copy, cuMemcpyAsync);
SAME_CALL(cuda::Api::copy_2d, cuMemcpy2DAsync_v2);
SAME_CALL(cuda::Api::load_module, cuModuleLoadData);
SAME_CALL(cuda::Api::find_kernel, cuModuleGetFunction);
SAME_CALL(cuda::Api::launch, cuLaunchKernel);
#endif

#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
SAME(ordered_after_default_stream, hipStreamDefault);
SAME(event_without_timing, hipEventDisableTiming);
SAME(portable_and_mapped, hipHostMallocPortable | hipHostMallocMapped);
static_assert(hipIpcMemLazyEnablePeerAccess == lazy_peer_access ||
              hipIpcMemLazyEnablePeerAccess == old_hip_lazy_peer_access);
SAME(sizeof(IpcHandle), sizeof(hipIpcMemHandle_t));
SAME(hip::Attribute::buffer_id, HIP_POINTER_ATTRIBUTE_BUFFER_ID);
SAME(hip::Attribute::ordinal, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME(hip::CopyKind::inferred, hipMemcpyDefault);
SAME(hip::device_type(HIP_VERSION), hipMemoryTypeDevice);
SAME(sizeof(hip::Pointer), sizeof(hipPointerAttribute_t));
SAME_FIELD(hip::Pointer, is_managed, hipPointerAttribute_t, isManaged);
SAME(sizeof(Uuid), sizeof(hipUUID));
SAME_CALL(Common::get_device, hipDeviceGet);
SAME_CALL(Common::identify_device, hipDeviceGetUuid);
SAME_CALL(Common::make_stream, hipStreamCreateWithFlags);
SAME_CALL(Common::wait_for_stream, hipStreamSynchronize);
SAME_CALL(Common::make_event, hipEventCreateWithFlags);
SAME_CALL(Common::record_event, hipEventRecord);
SAME_CALL(Common::wait_for_event, hipEventSynchronize);
SAME_CALL(Common::allocate, hipMalloc);
SAME_CALL(Common::free, hipFree);
SAME_CALL(Common::allocate_pinned, hipHostMalloc);
SAME_CALL(Common::find_range, hipMemGetAddressRange);
SAME_CALL(Common::export_memory, hipIpcGetMemHandle);
SAME_CALL(Common::open_memory, hipIpcOpenMemHandle);
SAME_CALL(Common::close_memory, hipIpcCloseMemHandle);
SAME_CALL(hip::Api::get_version, hipRuntimeGetVersion);
SAME_CALL(hip::Api::count_devices, hipGetDeviceCount);
SAME_CALL(hip::Api::get_device, hipGetDevice);
SAME_CALL(hip::Api::set_device, hipSetDevice);
SAME_CALL(hip::Api::take_last_error, hipGetLastError);
SAME_CALL(hip::Api::name_error, hipGetErrorName);
SAME_CALL(hip::Api::query_pointer, hipDrvPointerGetAttributes);
SAME_CALL(hip::Api::describe_pointer, hipPointerGetAttributes);
SAME_CALL(hip::Api::copy, hipMemcpyAsync);
SAME_CALL(hip::Api::copy_2d, hipMemcpy2DAsync);
#endif
