// gfortran's record of a derived type, which a program imports if it puts a handle in a CLASS(*) variable.
#pragma once

#include <cstddef>
#include <string_view>

namespace weft::fortran {

struct TypeRecord {
  int hash;
  std::size_t size;
  const TypeRecord* parent;
  const void* default_value;
  void (*copy)(const void* from, void* to);
  void (*finalize)();
  void (*deallocate)();
};

// `name` is the module's and the type's, as in "mpi_f08_types_Mpi_comm".
constexpr int type_hash(std::string_view name) {
  unsigned hash = 0;
  for (const char letter : name) hash = (hash << 6) + (hash << 16) - hash + letter;
  return static_cast<int>(hash % 100'000'000);
}

}  // namespace weft::fortran
