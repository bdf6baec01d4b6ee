// The extension by which programs ask whether they may pass GPU buffers.
#include "datatype/gpu/gpus.hpp"
#include "mpi/calls.hpp"

namespace weft::mpi::call {

void mpix_gpu_query_support(Process& process, GpuType gpu_type, Out<int> is_supported) {
  using memory::gpu::Vendor;
  is_supported.set(gpu_type != GpuType::ze &&
                   process.gpus().drivers.supports(gpu_type == GpuType::cuda ? Vendor::cuda : Vendor::hip));
}

}  // namespace weft::mpi::call
