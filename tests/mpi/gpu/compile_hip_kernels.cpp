// compile_hip_kernels ARCHITECTURE...: has the real hiprtc, at $ROCM_PATH or on the loader's path, compile the kernels.
// It needs no GPU. Without hiprtc the test is skipped.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

#include "datatype/gpu/kernels.hpp"
#include "memory/gpu/hip_compiler.hpp"

int main(int count, char** arguments) {
  const char* const rocm = std::getenv("ROCM_PATH");
  void* compiler = nullptr;
  for (const std::string& folder : {std::string(rocm ? rocm : "/opt/rocm") + "/lib/", std::string()})
    for (const char* name : {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5"})
      if (!compiler) compiler = dlopen((folder + name).c_str(), RTLD_LAZY);
  if (!compiler) return 77;
  for (const char* architecture : std::span(arguments + 1, count - 1)) {
    const auto code = weft::memory::gpu::hip::compile(compiler, weft::datatype::kernels::hip_source, architecture);
    const std::string_view bytes(code.data(), code.size());
    std::printf("%s: %zu bytes\n", architecture, bytes.size());
    for (const char* descriptor : {"weft_transfer.kd", "weft_reduce.kd"})
      if (bytes.find(descriptor) == std::string_view::npos) return EXIT_FAILURE;
  }
}
