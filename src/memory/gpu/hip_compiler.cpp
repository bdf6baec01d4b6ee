#include "memory/gpu/hip_compiler.hpp"

#include <dlfcn.h>

#include <array>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "memory/gpu/hip_api.hpp"
#include "memory/gpu/vendors.hpp"

namespace weft::memory::gpu::hip {

// Before ROCm 7 it is part of libamdhip64, and from then on it lies beside that.
void* find_compiler(void* library, int major_version) {
  if (dlsym(library, "hiprtcCompileProgram")) return library;
  const std::string name = text("libhiprtc.so.{}", major_version);
  Dl_info home{};
  const std::string path = dladdr(dlsym(library, "hipMalloc"), &home) ? home.dli_fname : "";
  void* const beside = dlopen((path.substr(0, path.rfind('/') + 1) + name).c_str(), RTLD_LAZY);
  return beside ? beside : dlopen(name.c_str(), RTLD_LAZY);
}

std::vector<char> compile(void* compiler, const std::string& source, const std::string& architecture) {
  Compiler api{};
  bool has_all = true;
  for_each_symbol(api, [&](auto& function, const char* symbol) { has_all &= find_symbol(compiler, function, symbol); });
  // LLVM, which is inside it, may install handlers.
  const SignalKeeper keeper;
  Program program = nullptr;
  if (!has_all || api.create(&program, source.c_str(), "weft.hip", 0, nullptr, nullptr) != 0) return {};
  // ROCm 5 knows only this spelling. A fused product and sum would differ from the host's in its last bit.
  const std::string target = "--gpu-architecture=" + architecture;
  std::array options{target.c_str(), "-std=c++17", "-O3", "-ffp-contract=off"};
  std::size_t size = 0;
  std::vector<char> code;
  if (api.compile(program, options.size(), options.data()) == 0 && api.measure(program, &size) == 0) code.resize(size);
  if (!code.empty() && api.fetch(program, code.data()) != 0) code.clear();
  api.destroy(&program);
  return code;
}

}  // namespace weft::memory::gpu::hip
