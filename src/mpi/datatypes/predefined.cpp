// The predefined datatypes, and the functions that choose among them.
#include <limits>

#include "mpi/calls.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {
namespace {

using enum datatype::Representation;

static_assert(sizeof(long) == 8 && sizeof(long double) == 16 && sizeof(wchar_t) == 4);
constexpr datatype::Representation plain_char = std::numeric_limits<char>::is_signed ? int8 : uint8;

struct Scalar {
  BasicType basic;
  int size;
  int external_size = size;
};

// The standard allows no reduction of MPI_CHAR or MPI_CHARACTER, but MPICH does and programs rely on it.
constexpr Scalar scalars[] = {
    {{"MPI_CHAR", Category::integer, plain_char}, 1},
    {{"MPI_SIGNED_CHAR", Category::integer, int8}, 1},
    {{"MPI_INT8_T", Category::integer, int8}, 1},
    {{"MPI_INTEGER1", Category::integer, int8}, 1},
    {{"MPI_CHARACTER", Category::integer, int8}, 1},
    {{"MPI_SHORT", Category::integer, int16}, 2},
    {{"MPI_INT16_T", Category::integer, int16}, 2},
    {{"MPI_INTEGER2", Category::integer, int16}, 2},
    {{"MPI_INT", Category::integer, int32}, 4},
    {{"MPI_INT32_T", Category::integer, int32}, 4},
    {{"MPI_INTEGER", Category::integer, int32}, 4},
    {{"MPI_INTEGER4", Category::integer, int32}, 4},
    {{"MPI_LONG", Category::integer, int64}, 8, 4},
    {{"MPI_LONG_LONG_INT", Category::integer, int64}, 8},
    {{"MPI_INT64_T", Category::integer, int64}, 8},
    {{"MPI_INTEGER8", Category::integer, int64}, 8},
    {{"MPI_AINT", Category::integer, int64}, 8},
    {{"MPI_COUNT", Category::integer, int64}, 8},
    {{"MPI_OFFSET", Category::integer, int64}, 8},
    {{"MPI_INTEGER16", Category::integer, int128}, 16},
    {{"MPI_UNSIGNED_CHAR", Category::integer, uint8}, 1},
    {{"MPI_UINT8_T", Category::integer, uint8}, 1},
    {{"MPI_UNSIGNED_SHORT", Category::integer, uint16}, 2},
    {{"MPI_UINT16_T", Category::integer, uint16}, 2},
    {{"MPI_UNSIGNED", Category::integer, uint32}, 4},
    {{"MPI_UINT32_T", Category::integer, uint32}, 4},
    {{"MPI_UNSIGNED_LONG", Category::integer, uint64}, 8, 4},
    {{"MPI_UNSIGNED_LONG_LONG", Category::integer, uint64}, 8},
    {{"MPI_UINT64_T", Category::integer, uint64}, 8},
    {{"MPIX_C_FLOAT16", Category::real, float16}, 2},
    {{"MPI_REAL2", Category::real, float16}, 2},
    {{"MPIX_BFLOAT16", Category::real, bfloat16}, 2},
    {{"MPI_FLOAT", Category::real, float32}, 4},
    {{"MPI_REAL", Category::real, float32}, 4},
    {{"MPI_REAL4", Category::real, float32}, 4},
    {{"MPI_DOUBLE", Category::real, float64}, 8},
    {{"MPI_DOUBLE_PRECISION", Category::real, float64}, 8},
    {{"MPI_REAL8", Category::real, float64}, 8},
    {{"MPI_LONG_DOUBLE", Category::real, long_double}, 16},
    {{"MPI_REAL16", Category::real, float128}, 16},
    {{"MPI_COMPLEX4", Category::complex, complex_float16}, 4},
    {{"MPI_C_FLOAT_COMPLEX", Category::complex, complex_float32}, 8},
    {{"MPI_CXX_FLOAT_COMPLEX", Category::complex, complex_float32}, 8},
    {{"MPI_COMPLEX", Category::complex, complex_float32}, 8},
    {{"MPI_COMPLEX8", Category::complex, complex_float32}, 8},
    {{"MPI_C_DOUBLE_COMPLEX", Category::complex, complex_float64}, 16},
    {{"MPI_CXX_DOUBLE_COMPLEX", Category::complex, complex_float64}, 16},
    {{"MPI_DOUBLE_COMPLEX", Category::complex, complex_float64}, 16},
    {{"MPI_COMPLEX16", Category::complex, complex_float64}, 16},
    {{"MPI_C_LONG_DOUBLE_COMPLEX", Category::complex, complex_long_double}, 32},
    {{"MPI_CXX_LONG_DOUBLE_COMPLEX", Category::complex, complex_long_double}, 32},
    {{"MPI_COMPLEX32", Category::complex, complex_float128}, 32},
    {{"MPI_C_BOOL", Category::logical, int8}, 1},
    {{"MPI_CXX_BOOL", Category::logical, int8}, 1},
    {{"MPI_LOGICAL1", Category::logical, logical8}, 1},
    {{"MPI_LOGICAL2", Category::logical, logical16}, 2},
    {{"MPI_LOGICAL", Category::logical, logical32}, 4},
    {{"MPI_LOGICAL4", Category::logical, logical32}, 4},
    {{"MPI_LOGICAL8", Category::logical, logical64}, 8},
    {{"MPI_LOGICAL16", Category::logical, logical128}, 16},
    {{"MPI_BYTE", Category::byte, uint8}, 1},
    {{"MPI_PACKED", Category::opaque, uint8}, 1},
    {{"MPI_WCHAR", Category::opaque, uint32}, 4, 2},
};

struct Pair {
  BasicType basic;
  const char* value;
  const char* index;
};

constexpr Pair pairs[] = {
    {{"MPI_SHORT_INT", Category::pair, pair_int16_int32}, "MPI_SHORT", "MPI_INT"},
    {{"MPI_2INT", Category::pair, pair_int32_int32}, "MPI_INT", "MPI_INT"},
    {{"MPI_LONG_INT", Category::pair, pair_int64_int32}, "MPI_LONG", "MPI_INT"},
    {{"MPI_FLOAT_INT", Category::pair, pair_float32_int32}, "MPI_FLOAT", "MPI_INT"},
    {{"MPI_DOUBLE_INT", Category::pair, pair_float64_int32}, "MPI_DOUBLE", "MPI_INT"},
    {{"MPI_LONG_DOUBLE_INT", Category::pair, pair_long_double_int32}, "MPI_LONG_DOUBLE", "MPI_INT"},
    {{"MPI_2INTEGER", Category::pair, pair_int32_int32}, "MPI_INTEGER", "MPI_INTEGER"},
    {{"MPI_2REAL", Category::pair, pair_float32_float32}, "MPI_REAL", "MPI_REAL"},
    {{"MPI_2DOUBLE_PRECISION", Category::pair, pair_float64_float64}, "MPI_DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION"},
};

// Fortran's kinds, in the order that SELECTED_REAL_KIND and SELECTED_INT_KIND prefer them.
struct RealKind {
  int precision, range;
  const char* real;
  const char* complex;
};

constexpr RealKind real_kinds[] = {
    {6, 37, "MPI_REAL4", "MPI_COMPLEX8"},
    {15, 307, "MPI_REAL8", "MPI_COMPLEX16"},
    {std::numeric_limits<long double>::digits10, 4931, "MPI_LONG_DOUBLE", "MPI_C_LONG_DOUBLE_COMPLEX"},
    {33, 4931, "MPI_REAL16", "MPI_COMPLEX32"},
};

struct IntegerKind {
  int range;
  const char* name;
};

constexpr IntegerKind integer_kinds[] = {
    {2, "MPI_INTEGER1"}, {4, "MPI_INTEGER2"}, {9, "MPI_INTEGER4"}, {18, "MPI_INTEGER8"}, {38, "MPI_INTEGER16"},
};

void define(Process& process, const char* name, TypeMap map) {
  auto type = std::make_shared<Datatype>(process.gpus(), std::move(map));
  type->set_name(name);
  type->commit();
  process.predefine(name, std::move(type));
}

const RealKind& select_real_kind(int precision, int range) {
  if (precision == undefined && range == undefined) fail(ErrorClass::arg, "p and r are both MPI_UNDEFINED");
  for (const RealKind& kind : real_kinds)
    if (precision <= kind.precision && range <= kind.range) return kind;
  fail(ErrorClass::arg, "no real kind has a precision of {} and a range of {}", precision, range);
}

const IntegerKind& select_integer_kind(int range) {
  for (const IntegerKind& kind : integer_kinds)
    if (range <= kind.range) return kind;
  fail(ErrorClass::arg, "no integer kind has a range of {}", range);
}

Handle<Datatype> publish_kind(Process& process, const char* name, Combiner combiner, std::vector<int> arguments) {
  return process.publish(
      process.predefined<Datatype>(name).fortran_kind({.combiner = combiner, .integers = std::move(arguments)}));
}

}  // namespace

void define_datatypes(Process& process) {
  for (const Scalar& scalar : scalars) {
    const int alignment = scalar.basic.category == Category::complex ? scalar.size / 2 : scalar.size;
    define(process, scalar.basic.name,
           TypeMap::scalar(Signature::scalar(scalar.basic, scalar.size, scalar.external_size), alignment));
  }
  for (const Pair& pair : pairs) {
    define(process, pair.basic.name,
           TypeMap::pair(pair.basic, process.predefined<Datatype>(pair.value).map(),
                         process.predefined<Datatype>(pair.index).map()));
  }
  // One handle has both names, and programs expect MPICH's choice.
  process.predefined<Datatype>("MPI_C_FLOAT_COMPLEX").set_name("MPI_C_COMPLEX");
  define(process, "MPI_LB", TypeMap::lower_marker());
  define(process, "MPI_UB", TypeMap::upper_marker());
}

namespace call {

void type_create_f90_real(Process& process, int p, int r, Out<Handle<Datatype>> newtype) {
  newtype.set(publish_kind(process, select_real_kind(p, r).real, Combiner::f90_real, {p, r}));
}

void type_create_f90_complex(Process& process, int p, int r, Out<Handle<Datatype>> newtype) {
  newtype.set(publish_kind(process, select_real_kind(p, r).complex, Combiner::f90_complex, {p, r}));
}

void type_create_f90_integer(Process& process, int r, Out<Handle<Datatype>> newtype) {
  newtype.set(publish_kind(process, select_integer_kind(r).name, Combiner::f90_integer, {r}));
}

void type_match_size(Process& process, TypeClass typeclass, int size, Out<Handle<Datatype>> datatype) {
  constexpr std::array class_names{"INTEGER", "REAL", "COMPLEX"};
  const char* class_name = class_names[static_cast<int>(typeclass)];
  const std::string name = text("MPI_{}{}", class_name, size);
  for (const Scalar& scalar : scalars)
    if (name == scalar.basic.name) return datatype.set(process.publish(process.predefined<Datatype>(name)));
  fail(ErrorClass::arg, "no {} datatype has a size of {}", class_name, size);
}

void type_get_value_index(Process& process, Handle<Datatype> value_type, Handle<Datatype> index_type,
                          Out<Handle<Datatype>> pair_type) {
  const Datatype* value = &*value_type;
  const Datatype* index = &*index_type;
  for (const Pair& pair : pairs)
    if (value == &process.predefined<Datatype>(pair.value) && index == &process.predefined<Datatype>(pair.index))
      return pair_type.set(process.publish(process.predefined<Datatype>(pair.basic.name)));
  pair_type.set({});
}

}  // namespace call
}  // namespace weft::mpi
