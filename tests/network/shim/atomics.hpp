// The atomic operations of Slingshot's card, on one real number or integer at a time.
#pragma once

#include <rdma/fi_domain.h>

#include <cstddef>
#include <cstdint>

namespace shim {

std::size_t size_of(fi_datatype type);
// `flags` are fi_query_atomic's.
bool supports_atomic(fi_datatype type, fi_op operation, std::uint64_t flags);
// Reads the word, dawdles, and writes it, so that a CPU's update in between is lost. Returns what it read.
std::uint64_t apply_atomic(fi_datatype type, fi_op operation, char* word, std::uint64_t operand,
                           std::uint64_t compared);

}  // namespace shim
