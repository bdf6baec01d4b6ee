#include "datatype/reduction.hpp"

#include <cstdint>
#include <functional>

#include "datatype/operations.hpp"

namespace weft::datatype {
namespace {

using namespace operations;

template <class Operation, class Element>
[[gnu::always_inline]] inline void reduce(const std::byte* left, const std::byte* right, std::byte* out,
                                          std::size_t count) {
  using Memory = Packed<Element>;
  // An output is at its own input or away from all inputs, so the iterations are independent.
#pragma omp simd
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t at = index * Memory::size;
    Memory::store(out + at, Operation::apply(Memory::load(left + at), Memory::load(right + at)));
  }
}

// The same loop, compiled once for each instruction set.
template <class Operation, class Element>
struct Kernels {
  static void baseline(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count) {
    reduce<Operation, Element>(left, right, out, count);
  }
#ifdef __x86_64__
  [[gnu::target("avx2")]] static void avx2(const std::byte* left, const std::byte* right, std::byte* out,
                                           std::size_t count) {
    reduce<Operation, Element>(left, right, out, count);
  }
  [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] static void avx512(const std::byte* left,
                                                                           const std::byte* right, std::byte* out,
                                                                           std::size_t count) {
    reduce<Operation, Element>(left, right, out, count);
  }
#endif
};

// Vector lanes are at most eight bytes wide.
template <class Operation, class Element>
ReductionKernel kernel([[maybe_unused]] InstructionSet instructions) {
#ifdef __x86_64__
  if constexpr (alignof(Element) <= 8) {
    if (instructions == InstructionSet::avx512) return Kernels<Operation, Element>::avx512;
    if (instructions == InstructionSet::avx2) return Kernels<Operation, Element>::avx2;
  }
#endif
  return Kernels<Operation, Element>::baseline;
}

template <class Integer, class Unsigned = std::make_unsigned_t<Integer>>
ReductionKernel integer_kernel(Reduction reduction, InstructionSet instructions) {
  switch (reduction) {
    case Reduction::max: return kernel<Max, Integer>(instructions);
    case Reduction::min: return kernel<Min, Integer>(instructions);
    case Reduction::sum: return kernel<WrappingSum, Unsigned>(instructions);
    case Reduction::prod: return kernel<WrappingProduct, Unsigned>(instructions);
    case Reduction::land: return kernel<Logical<std::bit_and<>>, Unsigned>(instructions);
    case Reduction::lor: return kernel<Logical<std::bit_or<>>, Unsigned>(instructions);
    case Reduction::lxor: return kernel<Logical<std::bit_xor<>>, Unsigned>(instructions);
    case Reduction::band: return kernel<Bitwise<std::bit_and<>>, Unsigned>(instructions);
    case Reduction::bor: return kernel<Bitwise<std::bit_or<>>, Unsigned>(instructions);
    case Reduction::bxor: return kernel<Bitwise<std::bit_xor<>>, Unsigned>(instructions);
    default: return nullptr;
  }
}

template <class Unsigned>
ReductionKernel logical_kernel(Reduction reduction, InstructionSet instructions) {
  switch (reduction) {
    case Reduction::land: return kernel<FortranLogical<std::bit_and<>>, Unsigned>(instructions);
    case Reduction::lor: return kernel<FortranLogical<std::bit_or<>>, Unsigned>(instructions);
    case Reduction::lxor: return kernel<FortranLogical<std::bit_xor<>>, Unsigned>(instructions);
    default: return nullptr;
  }
}

template <class Number>
ReductionKernel arithmetic_kernel(Reduction reduction, InstructionSet instructions) {
  if (reduction == Reduction::sum) return kernel<Sum, Number>(instructions);
  if (reduction == Reduction::prod) return kernel<Product, Number>(instructions);
  return nullptr;
}

template <class Real>
ReductionKernel real_kernel(Reduction reduction, InstructionSet instructions) {
  if (reduction == Reduction::max) return kernel<Max, Real>(instructions);
  if (reduction == Reduction::min) return kernel<Min, Real>(instructions);
  return arithmetic_kernel<Real>(reduction, instructions);
}

template <class Value, class Index = std::int32_t>
ReductionKernel pair_kernel(Reduction reduction, InstructionSet instructions) {
  if (reduction == Reduction::maxloc) return kernel<ExtremeLocation<true>, Located<Value, Index>>(instructions);
  if (reduction == Reduction::minloc) return kernel<ExtremeLocation<false>, Located<Value, Index>>(instructions);
  return nullptr;
}

}  // namespace

ReductionKernel find_kernel(Reduction reduction, Representation representation, InstructionSet instructions) {
  switch (representation) {
    case Representation::int8: return integer_kernel<std::int8_t>(reduction, instructions);
    case Representation::int16: return integer_kernel<std::int16_t>(reduction, instructions);
    case Representation::int32: return integer_kernel<std::int32_t>(reduction, instructions);
    case Representation::int64: return integer_kernel<std::int64_t>(reduction, instructions);
    case Representation::int128: return integer_kernel<__int128_t, __uint128_t>(reduction, instructions);
    case Representation::uint8: return integer_kernel<std::uint8_t>(reduction, instructions);
    case Representation::uint16: return integer_kernel<std::uint16_t>(reduction, instructions);
    case Representation::uint32: return integer_kernel<std::uint32_t>(reduction, instructions);
    case Representation::uint64: return integer_kernel<std::uint64_t>(reduction, instructions);
    case Representation::logical8: return logical_kernel<std::uint8_t>(reduction, instructions);
    case Representation::logical16: return logical_kernel<std::uint16_t>(reduction, instructions);
    case Representation::logical32: return logical_kernel<std::uint32_t>(reduction, instructions);
    case Representation::logical64: return logical_kernel<std::uint64_t>(reduction, instructions);
    case Representation::logical128: return logical_kernel<__uint128_t>(reduction, instructions);
    case Representation::float16: return real_kernel<Float16>(reduction, instructions);
    case Representation::bfloat16: return real_kernel<BFloat16>(reduction, instructions);
    case Representation::float32: return real_kernel<float>(reduction, instructions);
    case Representation::float64: return real_kernel<double>(reduction, instructions);
    case Representation::long_double: return real_kernel<long double>(reduction, instructions);
    case Representation::float128: return real_kernel<Float128>(reduction, instructions);
    case Representation::complex_float16: return arithmetic_kernel<Complex<Float16>>(reduction, instructions);
    case Representation::complex_float32: return arithmetic_kernel<Complex<float>>(reduction, instructions);
    case Representation::complex_float64: return arithmetic_kernel<Complex<double>>(reduction, instructions);
    case Representation::complex_long_double: return arithmetic_kernel<Complex<long double>>(reduction, instructions);
    case Representation::complex_float128: return arithmetic_kernel<Complex<Float128>>(reduction, instructions);
    case Representation::pair_int16_int32: return pair_kernel<std::int16_t>(reduction, instructions);
    case Representation::pair_int32_int32: return pair_kernel<std::int32_t>(reduction, instructions);
    case Representation::pair_int64_int32: return pair_kernel<std::int64_t>(reduction, instructions);
    case Representation::pair_float32_int32: return pair_kernel<float>(reduction, instructions);
    case Representation::pair_float64_int32: return pair_kernel<double>(reduction, instructions);
    case Representation::pair_long_double_int32: return pair_kernel<long double>(reduction, instructions);
    case Representation::pair_float32_float32: return pair_kernel<float, float>(reduction, instructions);
    case Representation::pair_float64_float64: return pair_kernel<double, double>(reduction, instructions);
  }
  return nullptr;
}

}  // namespace weft::datatype
