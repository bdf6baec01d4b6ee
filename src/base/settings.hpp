// Every setting is declared here, once. `weft settings` and docs/settings.md are made from this list.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace weft::settings {

struct Setting {
  const char* name;
  std::string_view default_value;
  std::string_view meaning;

  // The value in the environment, or the default where that is unset or empty.
  std::string text() const;
  // The value of an on/off setting. Any other word is an error that names the allowed ones.
  bool enabled() const;
};

inline constexpr Setting kernel_copy{
    "WEFT_KERNEL_COPY", "on",
    "Copy large messages straight between processes where the kernel allows it; off passes them through shared memory"};

inline constexpr Setting redirect{
    "WEFT_REDIRECT", "auto",
    "How mpiexec and weft exec make a program load Weft in place of its MPICH: audit, preload, off, or auto to choose"};

inline constexpr Setting c_compiler{"WEFT_CC", "",
                                    "The compiler that mpicc runs. If unset: MPICH_CC, OMPI_CC, I_MPI_CC, or else cc"};

inline constexpr Setting cxx_compiler{
    "WEFT_CXX", "", "The compiler that mpicxx runs. If unset: MPICH_CXX, OMPI_CXX, I_MPI_CXX, or else c++"};

inline constexpr std::array all{&kernel_copy, &redirect, &c_compiler, &cxx_compiler};

}  // namespace weft::settings
