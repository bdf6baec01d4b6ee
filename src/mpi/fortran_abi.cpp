// What the library assumes of the Fortran compiler. That is fixed when Weft is built, so it can be read but not set.
#include <bit>
#include <cstring>

#include "mpi/calls.hpp"
#include "mpi/datatypes/datatype.hpp"
#include "mpi/info.hpp"

namespace weft::mpi {
namespace {

void check_booleans(int size, const void* true_value, const void* false_value) {
  if (size <= 0 || size > 16 || !std::has_single_bit<unsigned>(size))
    fail(ErrorClass::arg, "logical_size is {} but must be 1, 2, 4, 8 or 16", size);
  if (!true_value) fail_null_pointer("logical_true");
  if (!false_value) fail_null_pointer("logical_false");
}

}  // namespace

namespace call {

void abi_get_fortran_info(Process& process, Out<Handle<Info>> result) {
  const auto info = std::make_shared<Info>();
  for (const auto& [key, type] : {std::pair{"mpi_logical_size", "MPI_LOGICAL"},
                                  {"mpi_integer_size", "MPI_INTEGER"},
                                  {"mpi_real_size", "MPI_REAL"},
                                  {"mpi_double_precision_size", "MPI_DOUBLE_PRECISION"}})
    info->set(key, std::to_string(process.predefined<Datatype>(type).size()));
  for (const char* type : {"logical1", "logical2", "logical4", "logical8", "logical16", "integer1", "integer2",
                           "integer4", "integer8", "integer16", "real2", "real4", "real8", "real16", "complex4",
                           "complex8", "complex16", "complex32", "double_complex"})
    info->set(text("mpi_{}_supported", type), "true");
  result.set(process.publish(info));
}

void abi_set_fortran_info(Process&, Handle<Info> info) {
  fail(ErrorClass::abi, "Fortran's types are already known, so the {} keys cannot be applied", info->size());
}

// At every size, true is the integer 1 and false is 0.
void abi_get_fortran_booleans(Process&, int size, void* true_value, void* false_value, Out<int> is_set) {
  check_booleans(size, true_value, false_value);
  std::memset(false_value, 0, size);
  std::memset(true_value, 0, size);
  static_cast<char*>(true_value)[std::endian::native == std::endian::little ? 0 : size - 1] = 1;
  is_set.set(true);
}

void abi_set_fortran_booleans(Process&, int size, void* true_value, void* false_value) {
  check_booleans(size, true_value, false_value);
  fail(ErrorClass::abi, "Fortran's logical values are already known: true is 1 and false is 0");
}

}  // namespace call
}  // namespace weft::mpi
