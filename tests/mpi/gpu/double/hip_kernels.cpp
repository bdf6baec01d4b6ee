#include "hip_kernels.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "datatype/gpu/step_tables.hpp"
#include "datatype/reduction.hpp"

namespace gpu_double {
namespace {

std::uint64_t thread = 0;

void* pointer_to(Address address, std::size_t size, std::size_t alignment) {
  require(allocation_at(address) && address % alignment == 0, "a kernel must use memory that is allocated and aligned");
  return contents_of(address, size);
}

}  // namespace
}  // namespace gpu_double

#define WEFT_KERNEL inline
#define WEFT_DEVICE inline
#define WEFT_THREAD gpu_double::thread
#define WEFT_POINTER(address, Unit) gpu_double::pointer_to(address, sizeof(Unit), alignof(Unit))
#include "datatype/gpu/hip_kernels.hpp"

static_assert(sizeof(weft_kernels::Step) == sizeof(weft::datatype::StepEntry));
static_assert(weft_kernels::odd_bits == static_cast<int>(weft::datatype::Reduction::bxor));

namespace gpu_double {

HipKernel::HipKernel(Context& context, std::string_view name)
    : context(context), is_transfer_(name == "weft_transfer") {
  require(is_transfer_ || name == "weft_reduce", "the module has no such kernel");
}

std::function<void()> HipKernel::with(std::uint64_t threads, std::uint64_t** places) const {
  const auto bind = [&]<class... Words>(void (*kernel)(Words...)) -> std::function<void()> {
    std::array<std::uint64_t, sizeof...(Words)> arguments{};
    for (std::uint64_t& argument : arguments) argument = **places++;
    return [=] {
      for (thread = 0; thread < threads; ++thread) std::apply(kernel, arguments);
    };
  };
  return is_transfer_ ? bind(weft_kernels::weft_transfer) : bind(weft_kernels::weft_reduce);
}

extern "C" {

int hiprtcCreateProgram(const char** program, const char* source, const char*, int, const char**, const char**) {
  *program = source;
  return success;
}

int hiprtcCompileProgram(const char* program, int count, const char** options) {
  const auto has = [&](const std::string& option) { return std::count(options, options + count, option) > 0; };
  require(has("--gpu-architecture=" + std::string(architecture)) && has("-ffp-contract=off"), "an option is missing");
  require(std::string_view(program).find("weft_reduce") != std::string_view::npos, "the source is not the kernels'");
  return has_fault("no_compiler");
}

int hiprtcGetCodeSize(const char*, std::size_t* size) {
  *size = architecture.size() + 1;
  return success;
}

int hiprtcGetCode(const char*, char* code) {
  std::copy_n(architecture.data(), architecture.size() + 1, code);
  return success;
}

int hiprtcDestroyProgram(const char**) { return success; }
}

}  // namespace gpu_double
