// The kernels for AMD's GPUs. The library holds this text, and hiprtc compiles it. It includes nothing, and is plain
// C++ but for four macros, so that the tests can run it on the host.
//
// kernels.hpp describes the parameters.
#ifndef WEFT_KERNEL
#define WEFT_KERNEL extern "C" __global__
#define WEFT_DEVICE __device__ inline
#define WEFT_THREAD (static_cast<Word>(blockIdx.x) * blockDim.x + threadIdx.x)
#define WEFT_POINTER(address, Unit) reinterpret_cast<void*>(address)
#endif

namespace weft_kernels {

using Word = unsigned long long;

// As Reduction and StepEntry.
enum Operation : Word { greatest, least, sum, product, all, all_bits, any, any_bits, odd, odd_bits };
struct Step {
  Word position, offset, stride, size, list, count;
};

template <class To, class From>
WEFT_DEVICE To bits_as(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <class Unit>
WEFT_DEVICE Unit& at(Word address) {
  return *static_cast<Unit*>(WEFT_POINTER(address, Unit));
}

struct alignas(16) Pair {
  Word low, high;
};

// Descends from the outermost step to the block that holds the thread's bytes, bisecting each list on the way.
WEFT_KERNEL void weft_transfer(Word threads, Word unit, Word unpacks, Word packed, Word position, Word origin,
                               Word stride, Word size, Word table, Word count) {
  const Word index = WEFT_THREAD;
  if (index >= threads) return;
  packed += index * unit;
  position += index * unit;
  for (Word list = table;;) {
    origin += position / size * stride;
    position %= size;
    if (count == 0) break;
    for (Word half = count / 2; half > 0; count -= half, half = count / 2)
      if (at<Step>(list + half * sizeof(Step)).position <= position) list += half * sizeof(Step);
    const Step step = at<Step>(list);
    position -= step.position;
    origin += step.offset;
    stride = step.stride;
    size = step.size;
    count = step.count;
    list = table + step.list;
  }
  const Word from = unpacks ? packed : origin + position, to = unpacks ? origin + position : packed;
  switch (unit) {
    case 16: at<Pair>(to) = at<Pair>(from); break;
    case 8: at<Word>(to) = at<Word>(from); break;
    case 4: at<unsigned>(to) = at<unsigned>(from); break;
    case 2: at<unsigned short>(to) = at<unsigned short>(from); break;
    default: at<char>(to) = at<char>(from);
  }
}

// A number is handled as its bits. Its format has `bits` of them, and for a floating-point number a fraction.
struct Format {
  Word bits, fraction_bits, is_signed;

  WEFT_DEVICE Word sign() const { return Word{1} << (bits - 1); }
  WEFT_DEVICE Word infinity() const { return sign() - (Word{1} << fraction_bits); }
  WEFT_DEVICE Word quiet() const { return Word{1} << (fraction_bits - 1); }
  WEFT_DEVICE bool is_nan(Word number) const { return (number & (sign() - 1)) > infinity(); }

  WEFT_DEVICE Word load(Word address) const {
    return bits == 64   ? at<Word>(address)
           : bits == 32 ? at<unsigned>(address)
           : bits == 16 ? at<unsigned short>(address)
                        : at<unsigned char>(address);
  }
  WEFT_DEVICE void store(Word address, Word number) const {
    switch (bits) {
      case 64: at<Word>(address) = number; break;
      case 32: at<unsigned>(address) = static_cast<unsigned>(number); break;
      case 16: at<unsigned short>(address) = static_cast<unsigned short>(number); break;
      default: at<unsigned char>(address) = static_cast<unsigned char>(number);
    }
  }

  // The 16-bit formats are widened for each operation, as on the host. Neither function sees a NaN.
  WEFT_DEVICE float widen(Word number) const {
    const auto own = static_cast<unsigned>(number), magnitude = own & 0x7fff;
    if (fraction_bits != 10) return bits_as<float>(own << (32 - bits));
    const float value = magnitude >= 0x7c00 ? bits_as<float>(0x7f800000) : bits_as<float>(magnitude << 13) * 0x1p112F;
    return own & 0x8000 ? -value : value;
  }
  WEFT_DEVICE Word narrow(float value) const {
    const auto wide = bits_as<unsigned>(value), magnitude = wide & 0x7fffffff, negative = wide >> 31 << 15;
    if (bits == 32) return wide;
    if (fraction_bits != 10) return (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
    if (magnitude >= 0x47800000) return negative | 0x7c00;
    // Adding a half leaves just the bits that a subnormal number keeps.
    if (magnitude < 0x38800000) return negative | (bits_as<unsigned>(bits_as<float>(magnitude) + 0.5F) - 0x3f000000);
    return negative | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  }

  WEFT_DEVICE bool is_less(Word left, Word right) const {
    if (fraction_bits == 0) return is_signed ? (left ^ sign()) < (right ^ sign()) : left < right;
    if (is_nan(left) || is_nan(right)) return false;
    return bits == 64 ? bits_as<double>(left) < bits_as<double>(right) : widen(left) < widen(right);
  }

  // A GPU has one NaN, where the host passes on the left operand's, or else the right one's, or else makes its own.
  template <class Apply>
  WEFT_DEVICE Word compute(Word left, Word right, Word new_nan, Apply apply) const {
    if (is_nan(left) || is_nan(right)) return (is_nan(left) ? left : right) | quiet();
    if (bits == 64) {
      const auto result = bits_as<Word>(apply(bits_as<double>(left), bits_as<double>(right)));
      return is_nan(result) ? new_nan : result;
    }
    const float result = apply(widen(left), widen(right));
    return __builtin_isnan(result) ? new_nan : narrow(result);
  }
};

WEFT_DEVICE Word on_integers(Word operation, Word left, Word right) {
  switch (operation) {
    case sum: return left + right;
    case product: return left * right;
    case all: return left && right;
    case any: return left || right;
    case odd: return !left != !right;
    case all_bits: return left & right;
    case any_bits: return left | right;
    default: return left ^ right;
  }
}

WEFT_KERNEL void weft_reduce(Word threads, Word left, Word right, Word operation, Word bits, Word fraction_bits,
                             Word is_signed, Word scalars, Word new_nan) {
  const Word index = WEFT_THREAD, size = bits / 8;
  if (index >= threads) return;
  left += index * size * scalars;
  right += index * size * scalars;
  const Format format{bits, fraction_bits, is_signed};
  const Word a = format.load(left), b = format.load(right);
  if (operation == greatest) return format.store(right, format.is_less(b, a) ? a : b);
  if (operation == least) return format.store(right, format.is_less(a, b) ? a : b);
  if (fraction_bits == 0) return format.store(right, on_integers(operation, a, b));

  const auto add = [&](Word x, Word y) { return format.compute(x, y, new_nan, [](auto p, auto q) { return p + q; }); };
  const auto subtract = [&](Word x, Word y) {
    return format.compute(x, y, new_nan, [](auto p, auto q) { return p - q; });
  };
  const auto multiply = [&](Word x, Word y) {
    return format.compute(x, y, new_nan, [](auto p, auto q) { return p * q; });
  };
  if (scalars == 1) return format.store(right, operation == sum ? add(a, b) : multiply(a, b));
  const Word a_imaginary = format.load(left + size), b_imaginary = format.load(right + size);
  format.store(right, operation == sum ? add(a, b) : subtract(multiply(a, b), multiply(a_imaginary, b_imaginary)));
  format.store(right + size, operation == sum ? add(a_imaginary, b_imaginary)
                                              : add(multiply(a, b_imaginary), multiply(a_imaginary, b)));
}

}  // namespace weft_kernels
