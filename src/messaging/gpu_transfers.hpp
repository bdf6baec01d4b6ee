// A rendezvous between the GPUs of local ranks: the sender shares its memory, and the receiver copies from it.
// All other messages to or from a GPU are streamed through the host.
#pragma once

#include <memory>

#include "datatype/gpu/gpu.hpp"

namespace weft::messaging {

// If it returns true, the bytes are where `shared` says. Bytes that are spread out, or that the driver cannot export,
// are first packed into a workspace, and stay there while `packed` lives.
bool share_from_gpu(memory::Arena& arena, const datatype::Buffer& data, memory::gpu::Shared& shared,
                    std::unique_ptr<memory::gpu::Lease>& packed);

// Returns false, having done nothing, if the sender's memory cannot be mapped.
bool copy_between_gpus(memory::Arena& arena, const memory::gpu::Shared& shared, std::int64_t length,
                       const datatype::Buffer& space);

}  // namespace weft::messaging
