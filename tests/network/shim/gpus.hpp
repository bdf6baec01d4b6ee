// The card's way to the memory of the GPU doubles, which check each use. See tests/mpi/gpu/double/machine.cpp.
#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace shim::gpus {

// Null unless a double has been preloaded.
template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

inline bool are_cuda() { return find<void()>("cuInit"); }

// Zero for memory that no GPU knows.
inline std::uint64_t register_memory(const void* first, std::size_t length, bool is_on_gpu,
                                     bool needs_synchronous_operations) {
  static const auto call = find<std::uint64_t(const void*, std::size_t, bool, bool)>("gpu_double_register");
  return call ? call(first, length, is_on_gpu, needs_synchronous_operations) : 0;
}

inline char* access(char* first, std::size_t length, std::uint64_t id, bool is_write) {
  static const auto call = find<char*(char*, std::size_t, std::uint64_t, bool)>("gpu_double_access");
  return id ? call(first, length, id, is_write) : first;
}

}  // namespace shim::gpus
