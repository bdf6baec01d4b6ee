// An LD_AUDIT library that answers the loader's search for an MPI library with Weft's file.
//
// The loader gives an audit library a namespace of its own, where libc would be loaded a second time in every
// process. So this one uses none. It defines no symbol hooks, which would slow down calls.

#include <link.h>
#include <sys/socket.h>

#include "redirect/bare.hpp"
#include "redirect/crash.hpp"

namespace weft::redirect {
namespace {

// The loader holds a lock while it searches.
Text<> answer;
long folder_size;
long launcher_socket = -1;
bool has_open_mpi, is_python;

long descriptor_number(const char* digits) {
  long number = 0;
  do {
    if (*digits < '0' || *digits > '9' || number > 1 << 30) return -1;
    number = number * 10 + (*digits - '0');
  } while (*++digits);
  return number;
}

// Leaves this library's folder, which is also that of Weft's other libraries, at the start of `answer`.
void find_own_folder(const char* audit_list) {
  while (*audit_list) {
    answer.size = folder_size = 0;
    for (; *audit_list && *audit_list != ':'; ++audit_list) {
      answer << *audit_list;
      if (*audit_list == '/') folder_size = answer.size;
    }
    if (is_library(answer.letters, audit_library)) return;
    if (*audit_list) ++audit_list;
  }
  folder_size = 0;
}

// glibc passes a constructor the arguments of main.
[[gnu::constructor]] void read_environment(int count, char** arguments, char** environment) {
  find_own_folder(variable(environment, "LD_AUDIT"));
  note_crash_listener(variable(environment, crash_variable));
  const char* program = count > 0 ? file_name(arguments[0]) : "";
  is_python = after_prefix(program, "python");
  if (!is_python && !after_prefix(program, "java")) watch_for_crashes();
  const long socket = descriptor_number(variable(environment, "PMI_FD"));
  if (socket == descriptor_number(variable(environment, launcher_variable))) launcher_socket = socket;
}

void refuse(const char* library) {
  answer.size = 0;
  answer << refusal_request;
  for (const char* letter = library; *letter; ++letter) answer << (*letter == ' ' || *letter == '\n' ? '?' : *letter);
  answer << '\n';
  if (system_call(SYS_sendto, launcher_socket, answer.letters, answer.size, MSG_NOSIGNAL) != answer.size) {
    answer.size = 0;
    answer << "weft: " << library << advice_for(library) << '\n';
    system_call(SYS_write, 2, answer.letters, answer.size);
  }
  system_call(SYS_exit_group, 1);
}

// Whether the program or library has a dynamic symbol, or needs a library, whose name starts so.
bool names(const link_map& file, const char* prefix) {
  ElfW(Addr) strings = 0, size = 0;
  for (const ElfW(Dyn)* entry = file.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  // The loader has added the file's address, unless the entries are read-only.
  const auto* letters = reinterpret_cast<const char*>(strings < file.l_addr ? strings + file.l_addr : strings);
  for (ElfW(Addr) i = 0; i < size; ++i)
    if (after_prefix(letters + i, prefix)) return true;
  return false;
}

char* redirected(const char* library, const link_map& caller) {
  if (is_python && is_library(library, "libweft.so")) watch_for_crashes();
  if (is_library(library, "libjvm.so")) stop_watching_for_crashes();
  const char* replacement = replacement_for(library);
  if (after_prefix(file_name(library), "libmpi.so") && has_open_mpi && !names(caller, library)) {
    // Modules for R and Python open their Open MPI a second time, to make it global, and try every name that it has
    // had.
    replacement = open_mpi_abi;
  } else if (is_old_open_mpi(library) || (is_library(library, "libmpi.so.0") && names(caller, "ompi_mpi_"))) {
    refuse(library);
  }
  if (is_cxx_binding(library) && (names(caller, "_ZN3MPI10COMM_WORLDE") || names(caller, "_ZN3MPI4InitE")))
    refuse(library);
  if (!replacement) return const_cast<char*>(library);
  has_open_mpi = has_open_mpi || replacement == open_mpi_abi;
  answer.size = folder_size;
  return (answer << replacement).letters;
}

}  // namespace
}  // namespace weft::redirect

// Searching has not changed since the first version of the interface, so the loader's own version will do.
extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned version) { return version; }

// The cookie is the link map of the file that asks, since no hook has changed it.
// NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it
extern "C" [[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* cookie, unsigned stage) {
  if (stage != LA_SER_ORIG) return const_cast<char*>(name);
  return weft::redirect::redirected(name, *reinterpret_cast<const link_map*>(*cookie));
}
