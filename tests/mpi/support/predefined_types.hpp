// The predefined datatypes by the standard's groups, each with its C++ type.
#pragma once

#include <mpi.h>

#include <complex>
#include <cstdint>
#include <string>

namespace weft::test {

// Each function below calls `visit(Value{}, datatype)`.

void for_each_c_integer(auto visit) {
  visit(static_cast<signed char>(0), MPI_SIGNED_CHAR);
  visit(static_cast<unsigned char>(0), MPI_UNSIGNED_CHAR);
  visit(short{}, MPI_SHORT);
  visit(static_cast<unsigned short>(0), MPI_UNSIGNED_SHORT);
  visit(0, MPI_INT);
  visit(0U, MPI_UNSIGNED);
  visit(0L, MPI_LONG);
  visit(0UL, MPI_UNSIGNED_LONG);
  visit(0LL, MPI_LONG_LONG);
  visit(0ULL, MPI_UNSIGNED_LONG_LONG);
  visit(std::int8_t{}, MPI_INT8_T);
  visit(std::uint8_t{}, MPI_UINT8_T);
  visit(std::int16_t{}, MPI_INT16_T);
  visit(std::uint16_t{}, MPI_UINT16_T);
  visit(std::int32_t{}, MPI_INT32_T);
  visit(std::uint32_t{}, MPI_UINT32_T);
  visit(std::int64_t{}, MPI_INT64_T);
  visit(std::uint64_t{}, MPI_UINT64_T);
}

void for_each_integer(auto visit) {
  for_each_c_integer(visit);
  visit(MPI_Aint{}, MPI_AINT);
  visit(MPI_Offset{}, MPI_OFFSET);
  visit(MPI_Count{}, MPI_COUNT);
  visit(0, MPI_INTEGER);
  visit(std::int8_t{}, MPI_INTEGER1);
  visit(std::int16_t{}, MPI_INTEGER2);
  visit(std::int32_t{}, MPI_INTEGER4);
  visit(std::int64_t{}, MPI_INTEGER8);
}

void for_each_real(auto visit) {
  for (MPI_Datatype type : {MPI_FLOAT, MPI_REAL, MPI_REAL4}) visit(0.0F, type);
  for (MPI_Datatype type : {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8}) visit(0.0, type);
  visit(0.0L, MPI_LONG_DOUBLE);
}

void for_each_complex(auto visit) {
  for (MPI_Datatype type : {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8})
    visit(std::complex<float>{}, type);
  for (MPI_Datatype type : {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16})
    visit(std::complex<double>{}, type);
  for (MPI_Datatype type : {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX})
    visit(std::complex<long double>{}, type);
}

void for_each_boolean(auto visit) {
  for (MPI_Datatype type : {MPI_C_BOOL, MPI_CXX_BOOL}) visit(false, type);
  visit(0, MPI_LOGICAL);
}

template <class Value, class Index = int>
struct Located {
  Value value;
  Index index;
  bool operator==(const Located&) const = default;
};

void for_each_pair(auto visit) {
  visit(Located<float>{}, MPI_FLOAT_INT);
  visit(Located<double>{}, MPI_DOUBLE_INT);
  visit(Located<long double>{}, MPI_LONG_DOUBLE_INT);
  visit(Located<short>{}, MPI_SHORT_INT);
  visit(Located<long>{}, MPI_LONG_INT);
  visit(Located<int>{}, MPI_2INT);
  visit(Located<int>{}, MPI_2INTEGER);
  visit(Located<float, float>{}, MPI_2REAL);
  visit(Located<double, double>{}, MPI_2DOUBLE_PRECISION);
}

void for_each_predefined(auto visit) {
  for_each_integer(visit);
  for_each_real(visit);
  for_each_complex(visit);
  for_each_boolean(visit);
  for_each_pair(visit);
  for (MPI_Datatype type : {MPI_CHAR, MPI_CHARACTER, MPI_BYTE, MPI_PACKED}) visit(char{}, type);
  visit(wchar_t{}, MPI_WCHAR);
}

inline std::string type_name(MPI_Datatype type) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Type_get_name(type, name, &length);
  return std::string(name, length);
}

}  // namespace weft::test
