#include "datatype/instruction_set.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace weft::datatype {
namespace {

#ifdef __x86_64__
bool has_all(unsigned long long bits, unsigned wanted) { return (bits & wanted) == wanted; }

// __builtin_cpu_supports would ask at load time, in every program, and each CPUID traps in a virtual machine.
[[gnu::target("xsave")]] InstructionSet detect() {
  constexpr unsigned avx_registers = 0x06;
  constexpr unsigned avx512_registers = 0xe6;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __cpuid(1, eax, ebx, ecx, edx);
  if (!has_all(ecx, bit_OSXSAVE | bit_AVX)) return InstructionSet::baseline;
  const unsigned long long saved_by_kernel = _xgetbv(0);
  __cpuid_count(7, 0, eax, ebx, ecx, edx);
  if (!has_all(saved_by_kernel, avx_registers) || !has_all(ebx, bit_AVX2)) return InstructionSet::baseline;
  const bool avx512 = has_all(saved_by_kernel, avx512_registers) &&
                      has_all(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  return avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
}
#else
InstructionSet detect() { return InstructionSet::baseline; }
#endif

}  // namespace

InstructionSet best_instruction_set() {
  static const InstructionSet best = detect();
  return best;
}

}  // namespace weft::datatype
