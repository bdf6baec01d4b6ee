// Runs a program with a driver's own copies, for a GPU on which Weft has no kernel.
#pragma once

#include "datatype/transfer.hpp"
#include "memory/gpu/context.hpp"

namespace weft::datatype {

// Puts the copies for the step's packed bytes [position, position + length) on the context's stream.
// A strided row takes one, and an array of records one for each field.
void start_strided_copies(memory::gpu::Context& context, Direction direction, const Step& step, Address base,
                          std::int64_t position, std::int64_t length, Address packed);

}  // namespace weft::datatype
