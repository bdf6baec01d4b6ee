// hiprtc, which compiles kernels for AMD's GPUs as the program runs.
#pragma once

#include <string>
#include <vector>

namespace weft::memory::gpu::hip {

// `library` is libamdhip64, from dlopen. Null if no hiprtc of its version can be loaded.
void* find_compiler(void* library, int major_version);

// The code object for an architecture such as "gfx90a:xnack-". Empty if the source does not compile.
std::vector<char> compile(void* compiler, const std::string& source, const std::string& architecture);

}  // namespace weft::memory::gpu::hip
