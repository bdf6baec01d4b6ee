// The two implementations of Driver.
#pragma once

#include <dlfcn.h>

#include <memory>

#include "memory/gpu/driver.hpp"

namespace weft::memory::gpu {

// `library` is from dlopen. They give null if it lacks an entry point, and call none.
std::unique_ptr<Driver> make_cuda_driver(void* library, const Fatal& fatal);
std::unique_ptr<Driver> make_hip_driver(void* library, const Fatal& fatal);

// Returns whether the library has it. If not, the function stays as it was.
template <class Function>
bool find_symbol(void* library, Function*& function, const char* symbol) {
  void* const found = dlsym(library, symbol);
  if (found) function = reinterpret_cast<Function*>(found);
  return found != nullptr;
}

// Returns whether the library has all of the vendor's entry points.
template <class Api>
bool find_symbols(void* library, Driver::Common& common, Api& api) {
  bool has_all = true;
  for_each_symbol(common, api,
                  [&](auto& entry, const char* symbol) { has_all &= find_symbol(library, entry.function, symbol); });
  return has_all;
}

}  // namespace weft::memory::gpu
