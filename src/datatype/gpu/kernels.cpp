#include "datatype/gpu/kernels.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/gpu/step_tables.hpp"

namespace weft::datatype::kernels {
namespace {

// Each parameter is loaded into the register of its name, and %index is the thread's number.
// The version and the target are old, since a driver runs any PTX that is not newer than itself.
std::string kernel(std::initializer_list<const char*> parameters, const std::string& body) {
  std::string declarations, loads;
  for (const char* parameter : parameters) {
    declarations += text(", .param .u64 {}_", parameter);
    loads += text("  .reg .b64 %{0};\n  ld.param.u64 %{0}, [{0}_];\n", parameter);
  }
  return text(R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry {}(.param .u64 threads_{})
{{
  .reg .pred %p, %q;
  .reg .b32 %block, %thread;
  .reg .b64 %index, %threads;
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %index, %thread;
  mad.wide.u32 %index, %block, {}, %index;
  ld.param.u64 %threads, [threads_];
  setp.ge.u64 %p, %index, %threads;
  @%p ret;
{}{}
  ret;
}}
)",
              name, declarations, memory::gpu::Driver::threads_per_block, loads, body);
}

static_assert(sizeof(StepEntry) == 48);

// Descends from the outermost step to the block that holds the thread's bytes, bisecting each list on the way.
constexpr const char* transfer_body = R"(
  .reg .b64 %list, %repetition, %half, %middle, %word, %from, %to, %low, %high;
  mad.lo.u64 %packed, %index, %unit, %packed;
  mad.lo.u64 %position, %index, %unit, %position;
  mov.b64 %list, %table;
descend:
  div.u64 %repetition, %position, %size;
  mul.lo.u64 %word, %repetition, %size;
  sub.u64 %position, %position, %word;
  mad.lo.u64 %origin, %repetition, %stride, %origin;
  setp.eq.u64 %p, %count, 0;
  @%p bra move;
bisect:
  shr.u64 %half, %count, 1;
  sub.u64 %count, %count, %half;
  mad.lo.u64 %middle, %half, 48, %list;
  ld.u64 %word, [%middle];
  setp.le.u64 %p, %word, %position;
  selp.b64 %list, %middle, %list, %p;
  setp.gt.u64 %p, %count, 1;
  @%p bra bisect;
  ld.u64 %word, [%list];
  sub.u64 %position, %position, %word;
  ld.u64 %word, [%list+8];
  add.u64 %origin, %origin, %word;
  ld.u64 %stride, [%list+16];
  ld.u64 %size, [%list+24];
  ld.u64 %word, [%list+32];
  ld.u64 %count, [%list+40];
  add.u64 %list, %table, %word;
  bra descend;
move:
  add.u64 %origin, %origin, %position;
  setp.ne.u64 %p, %unpacks, 0;
  selp.b64 %from, %packed, %origin, %p;
  selp.b64 %to, %origin, %packed, %p;
  setp.eq.u64 %p, %unit, 16;
  @%p ld.v2.u64 {%low, %high}, [%from];
  @%p st.v2.u64 [%to], {%low, %high};
)";

// The kernel for `scalars` numbers of `bits` bits to an element. It loads %a0, %b0 and so on, and stores %c0 and so on.
std::string elementwise(int bits, int scalars, const std::string& computation) {
  // There is no arithmetic on narrower registers.
  std::string body = text("  .reg .b{} %a0, %a1, %b0, %b1, %c0, %c1, %t0, %t1;\n", std::max(bits, 32));
  body +=
      text("  mad.lo.u64 %left, %index, {0}, %left;\n  mad.lo.u64 %right, %index, {0}, %right;\n", bits / 8 * scalars);
  for (int i = 0; i < scalars; ++i)
    body += text("  ld.u{0} %a{1}, [%left+{2}];\n  ld.u{0} %b{1}, [%right+{2}];\n", bits, i, bits / 8 * i);
  body += computation;
  for (int i = 0; i < scalars; ++i) body += text("  st.u{} [%right+{}], %c{};\n", bits, bits / 8 * i, i);
  return kernel({"left", "right"}, body);
}

std::optional<std::string> on_integers(Reduction reduction, int bits, bool is_signed) {
  const int wide = std::max(bits, 32);
  const auto apply = [&](const char* instruction) { return text("  {}{} %c0, %a0, %b0;\n", instruction, wide); };
  const auto extreme = [&](const char* which) {
    // Shifted to the top of their registers, narrow numbers compare rightly with either signedness.
    return text("  shl.b{0} %a0, %a0, {1};\n  shl.b{0} %b0, %b0, {1};\n", wide, wide - bits) +
           apply(text("{}.{}", which, is_signed ? 's' : 'u').c_str()) +
           text("  shr.u{} %c0, %c0, {};\n", wide, wide - bits);
  };
  const auto logical = [&](const char* combine) {
    return text(
        "  setp.ne.u{0} %p, %a0, 0;\n  setp.ne.u{0} %q, %b0, 0;\n  {1}.pred %p, %p, %q;\n  selp.b{0} %c0, 1, 0, %p;\n",
        wide, combine);
  };
  switch (reduction) {
    case Reduction::max: return elementwise(bits, 1, extreme("max"));
    case Reduction::min: return elementwise(bits, 1, extreme("min"));
    case Reduction::sum: return elementwise(bits, 1, apply("add.u"));
    case Reduction::prod: return elementwise(bits, 1, apply("mul.lo.u"));
    case Reduction::land: return elementwise(bits, 1, logical("and"));
    case Reduction::lor: return elementwise(bits, 1, logical("or"));
    case Reduction::lxor: return elementwise(bits, 1, logical("xor"));
    case Reduction::band: return elementwise(bits, 1, apply("and.b"));
    case Reduction::bor: return elementwise(bits, 1, apply("or.b"));
    case Reduction::bxor: return elementwise(bits, 1, apply("xor.b"));
    default: return std::nullopt;
  }
}

// Writes the instructions for one floating-point format. Registers hold a number's own bits, and the 16-bit formats
// are widened for each operation, as on the host.
class Reals {
 public:
  explicit Reals(const Format& format)
      : bits_(static_cast<int>(format.bits)),
        wide_(std::max(bits_, 32)),
        fraction_bits_(static_cast<int>(format.fraction_bits)),
        new_nan_(format.new_nan()) {}

  std::optional<std::string> on_one(Reduction reduction) const {
    switch (reduction) {
      case Reduction::max: return make(1, extreme("gt"));
      case Reduction::min: return make(1, extreme("lt"));
      case Reduction::sum: return make(1, apply("add", "%c0", "%a0", "%b0"));
      case Reduction::prod: return make(1, apply("mul", "%c0", "%a0", "%b0"));
      default: return std::nullopt;
    }
  }

  std::optional<std::string> on_complex(Reduction reduction) const {
    if (reduction == Reduction::sum)
      return make(2, apply("add", "%c0", "%a0", "%b0") + apply("add", "%c1", "%a1", "%b1"));
    if (reduction != Reduction::prod) return std::nullopt;
    return make(2, apply("mul", "%t0", "%a0", "%b0") + apply("mul", "%t1", "%a1", "%b1") +
                       apply("sub", "%c0", "%t0", "%t1") + apply("mul", "%t0", "%a0", "%b1") +
                       apply("mul", "%t1", "%a1", "%b0") + apply("add", "%c1", "%t0", "%t1"));
  }

 private:
  bool is_half() const { return fraction_bits_ == 10; }

  std::string make(int scalars, const std::string& computation) const {
    return elementwise(bits_, scalars, text("  .reg .b{} %x, %y, %z;\n  .reg .b16 %h;\n", wide_) + computation);
  }

  std::string widen(const char* to, const char* from) const {
    if (is_half()) return text("  cvt.u16.u32 %h, {};\n  cvt.f32.f16 {}, %h;\n", from, to);
    return text("  shl.b{} {}, {}, {};\n", wide_, to, from, wide_ - bits_);
  }

  // From %z, which is a number.
  std::string narrow(const char* to) const {
    if (is_half()) return text("  cvt.rn.f16.f32 %h, %z;\n  cvt.u32.u16 {}, %h;\n", to);
    if (bits_ == wide_) return text("  mov.b{} {}, %z;\n", wide_, to);
    return text(
        "  shr.u32 {0}, %z, 16;\n  and.b32 {0}, {0}, 1;\n  add.u32 {0}, {0}, %z;\n  add.u32 {0}, {0}, 32767;\n"
        "  shr.u32 {0}, {0}, 16;\n",
        to);
  }

  std::string extreme(const char* beyond) const {
    return widen("%x", "%a0") + widen("%y", "%b0") +
           text("  setp.{0}.f{1} %p, %x, %y;\n  selp.b{1} %c0, %a0, %b0, %p;\n", beyond, wide_);
  }

  // A GPU has one NaN, where the host passes on the left operand's, or else the right one's, or else makes its own.
  // The explicit rounding keeps the driver from fusing a product with a sum.
  std::string apply(const char* operation, const char* to, const char* left, const char* right) const {
    const std::uint64_t quiet = std::uint64_t{1} << (fraction_bits_ - 1);
    const auto if_nan = [&](const char* value) { return text("  setp.nan.f{0} %p, {1}, {1};\n  @%p ", wide_, value); };
    return widen("%x", left) + widen("%y", right) + text("  {}.rn.f{} %z, %x, %y;\n", operation, wide_) + narrow(to) +
           if_nan("%z") + text("mov.b{} {}, {:#x};\n", wide_, to, new_nan_) +         //
           if_nan("%y") + text("or.b{} {}, {}, {:#x};\n", wide_, to, right, quiet) +  //
           if_nan("%x") + text("or.b{} {}, {}, {:#x};\n", wide_, to, left, quiet);
  }

  int bits_, wide_, fraction_bits_;
  std::uint64_t new_nan_;
};

}  // namespace

std::string transfer() {
  std::string body = transfer_body;
  for (const int unit : {8, 4, 2, 1})
    body += text("  setp.eq.u64 %p, %unit, {0};\n  @%p ld.u{1} %low, [%from];\n  @%p st.u{1} [%to], %low;\n", unit,
                 8 * unit);
  return kernel({"unit", "unpacks", "packed", "position", "origin", "stride", "size", "table", "count"}, body);
}

const char* const hip_source =
#include "hip_kernels.inc"
    ;

std::uint64_t Format::new_nan() const {
  if (fraction_bits == 0) return 0;
  const std::uint64_t sign = std::uint64_t{1} << (bits - 1),
                      positive = sign - (std::uint64_t{1} << (fraction_bits - 1));
#ifdef __x86_64__
  return sign | positive;
#else
  return positive;
#endif
}

std::optional<Format> format_of(Representation representation) {
  switch (representation) {
    case Representation::int8: return Format{8, 0};
    case Representation::int16: return Format{16, 0};
    case Representation::int32: return Format{32, 0};
    case Representation::int64: return Format{64, 0};
    case Representation::uint8: return Format{8, 0, false};
    case Representation::uint16: return Format{16, 0, false};
    case Representation::uint32: return Format{32, 0, false};
    case Representation::uint64: return Format{64, 0, false};
    case Representation::float16: return Format{16, 10};
    case Representation::bfloat16: return Format{16, 7};
    case Representation::float32: return Format{32, 23};
    case Representation::float64: return Format{64, 52};
    case Representation::complex_float32: return Format{32, 23, true, 2};
    case Representation::complex_float64: return Format{64, 52, true, 2};
    default: return std::nullopt;
  }
}

std::optional<std::string> reduction(Reduction reduction, Representation representation) {
  const std::optional<Format> format = format_of(representation);
  if (!format) return std::nullopt;
  if (format->fraction_bits == 0) return on_integers(reduction, static_cast<int>(format->bits), format->is_signed);
  return format->scalars == 1 ? Reals(*format).on_one(reduction) : Reals(*format).on_complex(reduction);
}

}  // namespace weft::datatype::kernels
