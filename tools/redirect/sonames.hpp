// Which MPI libraries Weft stands in for, and which it cannot. The audit library includes this, so it uses no libc.
#pragma once

namespace weft::redirect {

inline constexpr char audit_library[] = "libweft_redirect.so";
inline constexpr char mpich_abi[] = "libmpi.so.12";
inline constexpr char mpich_fortran[] = "libmpifort.so.12";
inline constexpr char mpich_cxx[] = "libmpicxx.so.12";
inline constexpr char standard_abi[] = "libmpi_abi.so.1";

struct Replacement {
  const char* wanted;
  const char* given;
};

// The names without a version are what dlopen is given, by mpi4py for one.
inline constexpr Replacement replacements[] = {
    {mpich_abi, mpich_abi},          {"libmpi.so", mpich_abi},         {"libmpich.so.12", mpich_abi},
    {"libmpich.so", mpich_abi},      {mpich_fortran, mpich_fortran},   {"libmpichfort.so.12", mpich_fortran},
    {mpich_cxx, mpich_cxx},          {"libmpichcxx.so.12", mpich_cxx}, {standard_abi, standard_abi},
    {"libmpi_abi.so", standard_abi},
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

// A final dot stands for any version.
inline constexpr const char* open_mpi_libraries[] = {
    "libmpi.so.40",   "libmpi.so.20",     "libmpi.so.1",       "libmpi.so.0",          "libmpi_cxx.so.",
    "libmpi_f77.so.", "libmpi_mpifh.so.", "libmpi_usempi.so.", "libmpi_usempif08.so.", "libmpi_usempi_ignore_tkr.so.",
};

// Follows the name of the library.
inline constexpr char open_mpi_advice[] =
    " belongs to Open MPI, whose ABI Weft does not have. Rebuild the program with Weft's mpicc, install its MPICH "
    "build, or start it with Open MPI's mpiexec";

// Weft's mpiexec sets this to the value of PMI_FD. On that socket, the request below and a library's name make it
// print the advice once for all ranks.
inline constexpr char launcher_variable[] = "_WEFT_LAUNCHER_FD";
inline constexpr char open_mpi_request[] = "cmd=needs_open_mpi library=";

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

constexpr bool is_open_mpi(const char* path) {
  for (const char* library : open_mpi_libraries)
    if (is_library(path, library)) return true;
  return false;
}

}  // namespace weft::redirect
