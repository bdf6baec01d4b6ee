#include "common/redirection.hpp"

#include <gnu/libc-version.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/settings.hpp"
#include "common/containers.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "redirect/sonames.hpp"

namespace weft::tools {
namespace {

std::optional<std::string> find_needed(const Executable& executable, std::initializer_list<const char*> libraries) {
  for (const std::string& needed : executable.needed_libraries)
    for (const char* library : libraries)
      if (redirect::is_library(needed.c_str(), library)) return needed;
  return std::nullopt;
}

std::string library_path(std::string_view name, const char* variable, const char* separators) {
  std::string path = text("{}/lib/{}", installation_prefix(), name);
  if (const size_t at = path.find_first_of(separators); at != std::string::npos)
    stop(exit_status::failed, "{} cannot name {}, because of its '{}'. Move Weft to another folder", variable, path,
         path[at]);
  if (access(path.c_str(), R_OK) != 0) fail_with_errno(text("read {}, which is part of Weft", path));
  return path;
}

// Takes out the audit library of an outer job, which may belong to another installation.
void remove_audit_library(Environment& environment) {
  Words libraries = split(environment.get("LD_AUDIT").value_or(""), ':');
  std::erase_if(libraries, [](const std::string& path) { return base_name(path) == redirect::audit_library; });
  environment.unset("LD_AUDIT");
  if (!libraries.empty()) environment.set("LD_AUDIT", join(libraries, ":"));
}

// With an audit library, glibc sizes static thread-local storage before it has seen the program's libraries. Those
// that need it, such as jemalloc, must then fit in a reserve, which comes out of every thread's stack.
void reserve_static_tls(const Executable& executable, Environment& environment) {
  constexpr std::string_view tunable = "glibc.rtld.optional_static_tls=";
  const int needed = find_needed(executable, {"libtsan.so.", "liblsan.so."}) ? 1 << 20 : 8 << 10;
  Words tunables = split(environment.get("GLIBC_TUNABLES").value_or(""), ':');
  for (const std::string& entry : tunables)
    if (entry.starts_with(tunable) && std::strtoll(&entry[tunable.size()], nullptr, 0) >= needed) return;
  std::erase_if(tunables, [&](const std::string& entry) { return entry.starts_with(tunable); });
  tunables.push_back(text("{}{}", tunable, needed));
  environment.set("GLIBC_TUNABLES", join(tunables, ":"));
}

void add_valgrind_option(Environment& environment, const std::string& name, const std::string& value) {
  const std::string options = environment.get("VALGRIND_OPTS").value_or(""), option = name + "=" + value;
  // Valgrind splits the variable at every space, and takes the last of two options.
  if (options.find(option) == std::string::npos && value.find(' ') == std::string::npos)
    environment.set("VALGRIND_OPTS", option + " " + options);
}

// glibc silently skips an audit library with a long name.
bool audit_path_fits() { return text("{}/lib/{}", installation_prefix(), redirect::audit_library).size() < 255; }

void use_audit(const Executable& executable, Environment& environment) {
  if (!audit_path_fits())
    stop(exit_status::failed, "the path {} is too long for LD_AUDIT. Move Weft to another folder",
         installation_prefix());
  environment.prepend("LD_AUDIT", library_path(redirect::audit_library, "LD_AUDIT", ":"));
  reserve_static_tls(executable, environment);
  // The clean-up that valgrind asks of glibc at exit frees the audit library's records wrongly, and valgrind says so.
  add_valgrind_option(environment, "--run-libc-freeres", "no");
}

// A preloaded library answers for its soname whatever the program's search path. Only one ABI can be preloaded.
void use_preload(const Executable& executable, Environment& environment) {
  bool is_for_open_mpi = false;
  for (const std::string& needed : executable.needed_libraries) {
    if (redirect::is_old_open_mpi(needed.c_str()))
      throw Failure{exit_status::failed, needed + redirect::old_open_mpi_advice};
    is_for_open_mpi = is_for_open_mpi || redirect::is_open_mpi(needed.c_str());
  }

  const auto preload = [&](const char* name) {
    environment.prepend("LD_PRELOAD", library_path(name, "LD_PRELOAD", ": "));
  };
  if (find_needed(executable, {redirect::standard_abi})) {
    preload(redirect::standard_abi);
  } else if (is_for_open_mpi) {
    for (const char* name : {redirect::open_mpi_cxx, redirect::open_mpi_fortran, redirect::open_mpi_abi}) preload(name);
    environment.prepend("LD_LIBRARY_PATH", library_path("weft/openmpi", "LD_LIBRARY_PATH", ":;"));
  } else {
    for (const char* name : {redirect::mpich_cxx, redirect::mpich_fortran, redirect::mpich_abi}) preload(name);
    environment.prepend("LD_LIBRARY_PATH", library_path("weft/aliases", "LD_LIBRARY_PATH", ":;"));
  }
  // For its crash handler.
  preload(redirect::audit_library);
  // AddressSanitizer insists on being the first library.
  if (const auto sanitizer = find_needed(executable, {"libasan.so."})) environment.prepend("LD_PRELOAD", *sanitizer);
}

// Older loaders send every lazily bound call through a slow path once any audit library is present.
bool audit_is_free() { return strverscmp(gnu_get_libc_version(), "2.35") >= 0; }

}  // namespace

void redirect_to_weft(const Executable& executable, Environment& environment) {
  std::string route = lower_case(environment.get(settings::redirect.name).value_or(settings::redirect.text()));
  if (is_one_of(route, {"auto", ""})) route = audit_is_free() && audit_path_fits() ? "audit" : "preload";
  remove_audit_library(environment);
  add_valgrind_option(environment, "--suppressions", installation_prefix() + "/share/weft/valgrind.supp");
  if (route == "audit")
    use_audit(executable, environment);
  else if (route == "preload")
    use_preload(executable, environment);
  else if (route != "off")
    stop(exit_status::usage, "{} is \"{}\" but must be {}", settings::redirect.name, route, settings::redirect.choices);
  if (route != "off") reach_into_container(executable.path, environment);
}

}  // namespace weft::tools
