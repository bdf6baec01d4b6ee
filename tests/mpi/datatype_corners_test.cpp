// The less travelled parts of datatypes: external32, Fortran kinds, markers, and descriptions of extreme size or shape.
#include <complex>
#include <cstdint>
#include <limits>

#include "support/harness.hpp"

namespace weft::test {
namespace {

using Bytes = std::vector<unsigned char>;
using DatatypeErrors = ErrorsReturn;

Addresses bounds_of(MPI_Datatype type) {
  Addresses bounds(2);
  MPI_Type_get_extent(type, &bounds[0], &bounds[1]);
  return bounds;
}

template <class Value>
void expect_external(MPI_Datatype type, const Value& value, const Bytes& expected) {
  Bytes packed(ask<MPI_Aint>(MPI_Pack_external_size, "external32", 1, type));
  const MPI_Aint size = std::ssize(packed);
  MPI_Aint position = 0;
  MPI_Pack_external("external32", &value, 1, type, packed.data(), size, &position);
  EXPECT_EQ(position, size);
  EXPECT_EQ(packed, expected);

  Value unpacked{};
  position = 0;
  MPI_Unpack_external("external32", packed.data(), size, &position, &unpacked, 1, type);
  EXPECT_EQ(position, size);
  EXPECT_TRUE(unpacked == value);
}

TEST(External32, NumbersAreBigEndian) {
  expect_external(MPI_SHORT, short{0x0102}, {1, 2});
  expect_external(MPI_AINT, MPI_Aint{0x0102030405060708}, {1, 2, 3, 4, 5, 6, 7, 8});
  expect_external(MPI_C_FLOAT_COMPLEX, std::complex<float>(1, -2), {0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0});
  expect_external(MPI_DOUBLE_INT, std::pair(2.0, 7), {0x40, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7});
}

TEST(External32, LongAndWideCharacterAreNarrowed) {
  expect_external(MPI_LONG, -2L, {0xff, 0xff, 0xff, 0xfe});
  expect_external(MPI_UNSIGNED_LONG, 0xfffffffeUL, {0xff, 0xff, 0xff, 0xfe});
  expect_external(MPI_WCHAR, L'\xf00d', {0xf0, 0x0d});
}

TEST(External32, LongDoubleIsQuadruplePrecision) {
  expect_external(MPI_LONG_DOUBLE, -1.5L - 0x1p-63L, {0xbf, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0});
}

TEST(External32, LongVectorMakesTheRoundTrip) {
  constexpr int count = 5000;
  const Type every_other(MPI_Type_vector, count, 1, 2, MPI_INT);
  Bytes packed(4 * count);
  Ints unpacked = blank(count);
  MPI_Aint written = 0, read = 0;
  MPI_Pack_external("external32", sequence(0, 2 * count).data(), 1, every_other, packed.data(), 4 * count, &written);
  MPI_Unpack_external("external32", packed.data(), written, &read, unpacked.data(), count, MPI_INT);
  EXPECT_INTS(unpacked, sequence(0, count, 2));
}

TEST_F(DatatypeErrors, OnlyExternal32IsKnown) {
  MPI_Aint size = 0;
  EXPECT_CLASS(MPI_Pack_external_size("external64", 1, MPI_INT, &size), MPI_ERR_UNSUPPORTED_DATAREP);
}

TEST(FortranKinds, HaveTheSmallestSizeThatFits) {
  EXPECT_EQ(ask(MPI_Type_size, ask<MPI_Datatype>(MPI_Type_create_f90_integer, 5)), 4);
  EXPECT_EQ(ask(MPI_Type_size, ask<MPI_Datatype>(MPI_Type_create_f90_real, 6, MPI_UNDEFINED)), 4);
  EXPECT_EQ(ask(MPI_Type_size, ask<MPI_Datatype>(MPI_Type_create_f90_real, 6, 38)), 8);
  EXPECT_EQ(ask(MPI_Type_size, ask<MPI_Datatype>(MPI_Type_create_f90_complex, 33, MPI_UNDEFINED)), 32);
  EXPECT_EQ(ask<MPI_Datatype>(MPI_Type_match_size, MPI_TYPECLASS_COMPLEX, 16), MPI_COMPLEX16);
}

TEST_F(DatatypeErrors, FortranKindsActAsPredefinedTypes) {
  auto type = ask<MPI_Datatype>(MPI_Type_create_f90_real, 12, 40);
  EXPECT_EQ(ask<MPI_Datatype>(MPI_Type_create_f90_real, 12, 40), type);
  Ints arguments(2);
  MPI_Type_get_contents(type, 2, 0, 0, arguments.data(), nullptr, nullptr);
  EXPECT_INTS(arguments, Ints{12, 40});

  const double term = 1.5;
  double sum = 2;
  MPI_Reduce_local(&term, &sum, 1, type, MPI_SUM);
  EXPECT_EQ(sum, 3.5);
  EXPECT_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
  EXPECT_CLASS(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
}

TEST(PairTypes, AreFoundByValueAndIndex) {
  EXPECT_EQ(ask<MPI_Datatype>(MPI_Type_get_value_index, MPI_DOUBLE, MPI_INT), MPI_DOUBLE_INT);
  EXPECT_EQ(ask<MPI_Datatype>(MPI_Type_get_value_index, MPI_INT, MPI_DOUBLE), MPI_DATATYPE_NULL);
}

#ifndef MPI_ABI_VERSION
TEST(Markers, OutrankDataThatLieBeyondThem) {
  const Type marked(MPI_Type_create_struct, 3, Ints{1, 1, 1}.data(), Addresses{-3, 0, 6}.data(),
                    Types{MPI_LB, MPI_INT, MPI_UB}.data());
  const Type wider(MPI_Type_create_struct, 2, Ints{2, 1}.data(), Addresses{0, 100}.data(),
                   Types{marked, MPI_DOUBLE}.data());
  EXPECT_EQ(bounds_of(marked), (Addresses{-3, 9}));
  EXPECT_EQ(bounds_of(wider), (Addresses{-3, 18}));
}
#endif

TEST(ExtremeTypes, HugeCountsCostNothing) {
  const MPI_Count length = MPI_Count{1} << 50;
  const int cyclic = MPI_DISTRIBUTE_CYCLIC, block = 4, processes = 2;
  const Type half(MPI_Type_create_darray_c, processes, 1, 1, &length, &cyclic, &block, &processes, MPI_ORDER_C,
                  MPI_SHORT_INT);
  EXPECT_EQ(bounds_of(half), (Addresses{0, 8 * length}));

  MPI_Status status{};
  MPI_Status_set_elements_c(&status, half, length - 1);
  EXPECT_EQ(ask<MPI_Count>(MPI_Get_count_c, &status, MPI_BYTE), 3 * length - 4);
  EXPECT_EQ(ask<MPI_Count>(MPI_Get_elements_c, &status, half), length - 1);
  EXPECT_EQ(ask(MPI_Get_elements, &status, half), MPI_UNDEFINED);
}

TEST(ExtremeTypes, DeepNestsNeedNoDeepStack) {
  constexpr int depth = 100'000;
  auto nest = ask<MPI_Datatype>(MPI_Type_dup, MPI_SHORT);
  for (MPI_Aint level = 1; level <= depth; ++level) {
    MPI_Datatype inner = nest;
    MPI_Type_create_struct(2, Ints{1, 1}.data(), Addresses{0, 2 * level}.data(), Types{inner, MPI_CHAR}.data(), &nest);
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&nest);
  Bytes packed(depth + 2);
  MPI_Aint position = 0;
  MPI_Pack_external("external32", Bytes(2 * depth + 2, 7).data(), 1, nest, packed.data(), depth + 2, &position);
  EXPECT_TRUE(packed == Bytes(depth + 2, 7));
  MPI_Type_free(&nest);
}

TEST_F(DatatypeErrors, SixtyFourBitsDoNotWrap) {
  constexpr MPI_Aint most = std::numeric_limits<MPI_Aint>::max();
  MPI_Datatype type = MPI_DATATYPE_NULL;
  EXPECT_CLASS(MPI_Type_contiguous_c(most / 2, MPI_INT, &type), MPI_ERR_COUNT);
  EXPECT_CLASS(MPI_Type_create_hvector(3, 1, most / 2, MPI_INT, &type), MPI_ERR_COUNT);
  EXPECT_CLASS(MPI_Type_create_resized(MPI_INT, 1, most, &type), MPI_ERR_COUNT);
}

// Each element is two ints, `gap` ints apart: one to be summed, and one that the lowest rank decides.
constexpr int gap = 3;

void sum_and_keep_first(void* in, void* inout, int* count, MPI_Datatype* type) {
  const MPI_Aint step = bounds_of(*type)[1] / MPI_Aint{sizeof(int)};
  for (MPI_Aint i = 0; i < *count; ++i) {
    static_cast<int*>(inout)[i * step] += static_cast<int*>(in)[i * step];
    static_cast<int*>(inout)[i * step + gap] = static_cast<int*>(in)[i * step + gap];
  }
}

TEST(UserOperation, SeesBackwardAndInterleavedElements) {
  constexpr int count = 9001, origin = 4 * count;
  const Type two_ints(MPI_Type_vector, 2, 1, gap, MPI_INT);
  const Op op(MPI_Op_create, sum_and_keep_first, 0);
  for (const int step : {-4, -2, 2}) {
    const Type type(MPI_Type_create_resized, two_ints, 0, step * MPI_Aint{sizeof(int)});
    const Ints mine = sequence(rank, 2 * origin);
    Ints result = blank(2 * origin), expected = result;
    for (int i = 0, at = origin; i < count; ++i, at += step) {
      expected[at] = at * ranks + ranks * (ranks - 1) / 2;
      expected[at + gap] = at + gap;
    }
    MPI_Allreduce(&mine[origin], &result[origin], count, type, op, world);
    EXPECT_INTS(result, expected);
  }
}

}  // namespace
}  // namespace weft::test
