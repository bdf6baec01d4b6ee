// What the table's `= expression` functions are made of.
#pragma once

#include <cstring>
#include <ctime>

#include "abi/handles.hpp"

namespace weft::abi {

template <class C>
int to_integer(C handle) {
  return static_cast<int>(bits_of(handle));
}

template <class C>
C from_integer(int value) {
  return handle_with<C>(static_cast<std::uint32_t>(value));
}

// A status has the same bytes in C and in both Fortran forms.
inline int copy_status(const void* from, void* to) {
  for (const void* status : {from, static_cast<const void*>(to)})
    if (!status || status == MPI_STATUS_IGNORE) return MPI_ERR_ARG;
  std::memcpy(to, from, sizeof(MPI_Status));
  return MPI_SUCCESS;
}

inline int supports_gpus(int type) {
  int is_supported = 0;
  PMPIX_GPU_query_support(type, &is_supported);
  return is_supported;
}

inline double seconds_from(int (*query)(clockid_t, timespec*)) {
  timespec time{};
  query(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace weft::abi
