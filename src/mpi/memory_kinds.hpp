// Memory allocation kinds: which sorts of memory a program may pass as buffers. A list of them is comma-separated, and
// each is a name with optional restrictors, as in "system,mpi:alloc_mem:win_allocate".
#pragma once

#include <string>
#include <string_view>

namespace weft::mpi {

inline constexpr char memory_kinds_key[] = "mpi_memory_alloc_kinds";
inline constexpr char asserted_memory_kinds_key[] = "mpi_assert_memory_alloc_kinds";

// The value of `memory_kinds_key` for a session that asked for `requested`, and for all that is made from it: the
// host's kinds, those of the GPU libraries that are loaded, and then each requested kind that is supported, as spelt.
std::string provided_memory_kinds(std::string_view requested);

// The same for the World model, which asks through mpiexec.
std::string world_memory_kinds();

// Whether every kind in `asserted` is supported. Only then may an object's info show the assertion.
bool supports_memory_kinds(std::string_view asserted);

}  // namespace weft::mpi
