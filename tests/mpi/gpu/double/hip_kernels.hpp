// The kernels for AMD's GPUs, compiled for the host from the library's own text, and a double of hiprtc.
#pragma once

#include <string_view>

#include "machine.hpp"

namespace gpu_double {

// It also stands for the code object.
inline constexpr std::string_view architecture = "gfx90a:sramecc+:xnack-";

class HipKernel {
 public:
  HipKernel(Context& context, std::string_view name);

  // The work of a launch, with the arguments as they are now.
  std::function<void()> with(std::uint64_t threads, std::uint64_t** places) const;

  Context& context;

 private:
  const bool is_transfer_;
};

}  // namespace gpu_double
