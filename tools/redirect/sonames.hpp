// Which MPI libraries Weft stands in for, and which it cannot. The audit library includes this, so it uses no libc.
#pragma once

namespace weft::redirect {

inline constexpr char audit_library[] = "libweft_redirect.so";
inline constexpr char mpich_abi[] = "libmpi.so.12";
inline constexpr char mpich_fortran[] = "libmpifort.so.12";
inline constexpr char mpich_cxx[] = "libmpicxx.so.12";
inline constexpr char standard_abi[] = "libmpi_abi.so.1";
inline constexpr char open_mpi_abi[] = "weft/openmpi/libmpi.so.40";
inline constexpr char open_mpi_fortran[] = "weft/openmpi/libmpi_mpifh.so.40";
inline constexpr char open_mpi_cxx[] = "weft/openmpi/libmpi_cxx.so.40";

struct Replacement {
  const char* wanted;
  const char* given;
};

// The names without a version are what dlopen is given, by mpi4py for one.
inline constexpr Replacement replacements[] = {
    {mpich_abi, mpich_abi},
    {"libmpi.so", mpich_abi},
    {"libmpich.so.12", mpich_abi},
    {"libmpich.so", mpich_abi},
    {mpich_fortran, mpich_fortran},
    {"libmpichfort.so.12", mpich_fortran},
    {mpich_cxx, mpich_cxx},
    {"libmpichcxx.so.12", mpich_cxx},
    {standard_abi, standard_abi},
    {"libmpi_abi.so", standard_abi},
    // MVAPICH's
    {"libmpi.so.0", mpich_abi},
    {"libmpifort.so.0", mpich_fortran},
    {"libmpicxx.so.0", mpich_cxx},
    // Open MPI's, and Debian's second names for them
    {"libmpi.so.40", open_mpi_abi},
    {"libmpi_cxx.so.40", open_mpi_cxx},
    {"libmpi_mpifh.so.40", open_mpi_fortran},
    {"libmpi_usempi_ignore_tkr.so.40", open_mpi_fortran},
    {"libmpi_usempif08.so.40", open_mpi_fortran},
    {"libmpi_mpifh-gfortran.so.40", open_mpi_fortran},
    {"libmpi_usempi_ignore_tkr-gfortran.so.40", open_mpi_fortran},
    {"libmpi_usempif08-gfortran.so.40", open_mpi_fortran},
};

// Cray MPICH has the same ABI. Its names hold a compiler's, often with a version, as in libmpi_gnu_123.so.12.
struct CrayReplacement {
  const char* stem;
  const char* ending;
  const char* given;
};
inline constexpr CrayReplacement cray_replacements[] = {
    {"libmpi_", ".so.12", mpich_abi},
    {"libmpifort_", ".so.12", mpich_fortran},
    {"libmpich_", ".so.3", mpich_abi},
    {"libmpichcxx_", ".so.3", mpich_cxx},
};
inline constexpr const char* cray_compilers[] = {"amd", "aocc", "cray", "gnu", "intel", "nvidia"};

// Those of Open MPI before version 3. A final dot stands for any version that has no replacement.
inline constexpr const char* old_open_mpi_libraries[] = {
    "libmpi.so.20",     "libmpi.so.1",       "libmpi_cxx.so.",       "libmpi_f77.so.",
    "libmpi_mpifh.so.", "libmpi_usempi.so.", "libmpi_usempif08.so.", "libmpi_usempi_ignore_tkr.so.",
};

// Each follows the name of the library.
inline constexpr char old_open_mpi_advice[] =
    " belongs to an older Open MPI, and Weft has the ABI of versions 4.1 and 5. Rebuild the program with Weft's mpicc, "
    "or start it with its own mpiexec";
inline constexpr char cxx_advice[] =
    " holds MPI-2's C++ bindings, which the program calls and Weft does not have. Change those calls to the C "
    "functions, or start it with its own mpiexec";

// Weft's mpiexec sets this to the value of PMI_FD. On that socket, the request below and a library's name make it
// print the advice once for all ranks.
inline constexpr char launcher_variable[] = "_WEFT_LAUNCHER_FD";
inline constexpr char refusal_request[] = "cmd=refused library=";

// What follows `prefix` in `text`, or null if it starts otherwise.
constexpr const char* after_prefix(const char* text, const char* prefix) {
  for (; *prefix; ++prefix, ++text)
    if (*text != *prefix) return nullptr;
  return text;
}

constexpr const char* file_name(const char* path) {
  const char* file = path;
  for (; *path; ++path)
    if (*path == '/') file = path + 1;
  return file;
}

// Whether the file at `path` is `library`. A library with a version may have further ones, as in libmpi.so.12.6.1.
constexpr bool is_library(const char* path, const char* library) {
  const char* rest = after_prefix(file_name(path), library);
  return rest && (*rest == '\0' || rest[-1] == '.' || (*rest == '.' && rest[-1] >= '0' && rest[-1] <= '9'));
}

constexpr bool is_crays(const char* path, const CrayReplacement& library) {
  const char* after_stem = after_prefix(file_name(path), library.stem);
  if (!after_stem) return false;
  for (const char* compiler : cray_compilers) {
    const char* rest = after_prefix(after_stem, compiler);
    if (!rest) continue;
    while (*rest == '_' || (*rest >= '0' && *rest <= '9')) ++rest;
    return is_library(rest, library.ending);
  }
  return false;
}

// The name of Weft's file that stands in for `path`, or null.
constexpr const char* replacement_for(const char* path) {
  for (const Replacement& replacement : replacements)
    if (is_library(path, replacement.wanted)) return replacement.given;
  for (const CrayReplacement& replacement : cray_replacements)
    if (is_crays(path, replacement)) return replacement.given;
  return nullptr;
}

constexpr bool is_old_open_mpi(const char* path) {
  for (const char* library : old_open_mpi_libraries)
    if (is_library(path, library)) return !replacement_for(path);
  return false;
}

constexpr bool is_open_mpi(const char* path) {
  const char* replacement = replacement_for(path);
  return replacement == open_mpi_abi || replacement == open_mpi_fortran || replacement == open_mpi_cxx;
}

constexpr bool is_cxx_binding(const char* path) {
  return replacement_for(path) == mpich_cxx || replacement_for(path) == open_mpi_cxx;
}

constexpr const char* advice_for(const char* refused) {
  return is_cxx_binding(refused) ? cxx_advice : old_open_mpi_advice;
}

}  // namespace weft::redirect
