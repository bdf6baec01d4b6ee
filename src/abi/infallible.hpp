// What the table's `= expression` functions are made of.
#pragma once

#include <cstring>
#include <ctime>

#include "abi/handles.hpp"

namespace weft::abi {

template <class T>
int to_integer(typename HandleOf<T>::C handle) {
  if constexpr (requires { HandleValues<T>::variables; }) {
    if (bits_of(handle) == Predefined<T>::at(0)) return HandleValues<T>::all[0];
    if (const std::uint32_t index = Predefined<T>::index.of(bits_of(handle)); index + 1UL < Predefined<T>::count)
      return HandleValues<T>::all[index + 1];
  }
  return static_cast<int>(bits_of(handle));
}

template <class T>
typename HandleOf<T>::C from_integer(int value) {
  std::uint64_t bits = static_cast<std::uint32_t>(value);
  if constexpr (requires { HandleValues<T>::variables; }) {
    static constexpr PredefinedIndex numbers{HandleValues<T>::all};
    if (bits == HandleValues<T>::all[0])
      bits = Predefined<T>::at(0);
    else if (const std::uint32_t index = numbers.of(bits); index + 1UL < Predefined<T>::count)
      bits = Predefined<T>::at(index + 1);
  }
  return handle_with<typename HandleOf<T>::C>(bits);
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
