// What a rendezvous needs of a buffer on a GPU. Between local ranks the sender shares its memory, and the receiver
// copies from it. Between nodes a card reads it, or the pinned chunks that it is staged in.
#pragma once

#include <memory>

#include "datatype/gpu/gpu.hpp"
#include "messaging/protocol.hpp"

namespace weft::messaging {

// If it returns true, the bytes are where `shared` says. Bytes that are spread out, or that the driver cannot export,
// are first packed into a workspace, and stay there while `packed` lives.
bool share_from_gpu(memory::Arena& arena, const datatype::Buffer& data, memory::gpu::Shared& shared,
                    std::unique_ptr<memory::gpu::Lease>& packed);

// Returns the end of the copy. Null, having done nothing, if the sender's memory cannot be mapped.
std::shared_ptr<memory::gpu::Milestone> start_copy_between_gpus(memory::Arena& arena, const memory::gpu::Shared& shared,
                                                                std::int64_t length, const datatype::Buffer& space);

// For a card to reach. Nothing unless the bytes are adjacent, and of an allocation that stays where it is and can be
// told from later ones.
std::optional<transport::Region> region_on_gpu(const datatype::Buffer& buffer, Range range);
transport::Region region_of(const datatype::Gpu& gpu, const memory::gpu::Chunk& chunk, std::int64_t length);

}  // namespace weft::messaging
