// Compiles only if what Weft assumes of a vendor's library agrees with that vendor's header.
#include <cstddef>

#include "memory/gpu/cuda_api.hpp"
#include "memory/gpu/hip_api.hpp"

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
template <class Function>
struct Shape<weft::memory::gpu::Entry<Function>> : Shape<Function*> {};
#define SAME_CALL(ours, theirs) SAME(Shape<decltype(ours)>::value, Shape<decltype(&(theirs))>::value)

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
SAME_CALL(Common::load_module, cuModuleLoadData);
SAME_CALL(Common::find_kernel, cuModuleGetFunction);
SAME_CALL(Common::launch, cuLaunchKernel);
SAME_CALL(Common::query_event, cuEventQuery);
SAME_CALL(Common::wait_in_stream, cuStreamWaitEvent);
SAME_CALL(Common::add_callback, cuStreamAddCallback);
SAME_CALL(Common::exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
SAME_CALL(cuda::Api::set_attribute, cuPointerSetAttribute);
SAME_CALL(cuda::Api::flush_writes, cuFlushGPUDirectRDMAWrites);
SAME(Shape<Driver::Callback*>::value, Shape<CUstreamCallback>::value);
SAME(unordered, CU_STREAM_NON_BLOCKING);
SAME(not_ready, CUDA_ERROR_NOT_READY);
SAME(relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(cuda::Attribute::synchronous_operations, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
SAME(cuda::in_current_context, CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX);
SAME(cuda::to_owner, CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER);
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
SAME_CALL(hip::Errors::take, hipGetLastError);
SAME_CALL(hip::Errors::name, hipGetErrorName);
SAME_CALL(hip::Api::query_pointer, hipDrvPointerGetAttributes);
SAME_CALL(hip::Api::describe_pointer, hipPointerGetAttributes);
SAME_CALL(hip::Api::copy, hipMemcpyAsync);
SAME_CALL(hip::Api::copy_2d, hipMemcpy2DAsync);
SAME_CALL(hip::Api::describe_device, hipGetDeviceProperties);
SAME_CALL(hip::Errors::peek, hipPeekAtLastError);
SAME_CALL(Common::query_event, hipEventQuery);
SAME_CALL(Common::wait_in_stream, hipStreamWaitEvent);
SAME_CALL(Common::add_callback, hipStreamAddCallback);
SAME_CALL(Common::load_module, hipModuleLoadData);
SAME_CALL(Common::find_kernel, hipModuleGetFunction);
SAME_CALL(Common::launch, hipModuleLaunchKernel);
SAME_CALL(Common::exchange_capture_mode, hipThreadExchangeStreamCaptureMode);
SAME(Shape<Driver::Callback*>::value, Shape<hipStreamCallback_t>::value);
SAME(unordered, hipStreamNonBlocking);
SAME(not_ready, hipErrorNotReady);
SAME(relaxed_capture, hipStreamCaptureModeRelaxed);
static_assert(sizeof(hipDeviceProp_t) <= 4096 &&
              offsetof(hipDeviceProp_t, gcnArchName) >= sizeof hipDeviceProp_t::name);
#endif

#if __has_include(<hip/hiprtc.h>)
#include <hip/hiprtc.h>
SAME_CALL(hip::Compiler::create, hiprtcCreateProgram);
SAME_CALL(hip::Compiler::compile, hiprtcCompileProgram);
SAME_CALL(hip::Compiler::measure, hiprtcGetCodeSize);
SAME_CALL(hip::Compiler::fetch, hiprtcGetCode);
SAME_CALL(hip::Compiler::destroy, hiprtcDestroyProgram);
#endif

#if __has_include(<hsa/hsa_ext_amd.h>)
#include <hsa/hsa_ext_amd.h>
SAME_FIELD(hip::HsaPointer, type, hsa_amd_pointer_info_t, type);
SAME(0, HSA_EXT_POINTER_TYPE_UNKNOWN);
#endif
