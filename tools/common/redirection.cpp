#include "common/redirection.hpp"

#include <gnu/libc-version.h>
#include <unistd.h>

#include <cstring>

#include "base/settings.hpp"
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

void use_audit(Environment& environment) {
  environment.prepend("LD_AUDIT", library_path(redirect::audit_library, "LD_AUDIT", ":"));
}

// A preloaded library answers for its soname whatever the program's search path. Only one ABI can be preloaded.
void use_preload(const Executable& executable, Environment& environment) {
  for (const std::string& needed : executable.needed_libraries)
    if (redirect::is_open_mpi(needed.c_str())) throw Failure{exit_status::failed, needed + redirect::open_mpi_advice};

  const auto preload = [&](const char* name) {
    environment.prepend("LD_PRELOAD", library_path(name, "LD_PRELOAD", ": "));
  };
  if (find_needed(executable, {redirect::standard_abi})) {
    preload(redirect::standard_abi);
  } else {
    for (const char* name : {redirect::mpich_cxx, redirect::mpich_fortran, redirect::mpich_abi}) preload(name);
    environment.prepend("LD_LIBRARY_PATH", library_path("weft/aliases", "LD_LIBRARY_PATH", ":;"));
  }
  // AddressSanitizer insists on being the first library.
  if (const auto sanitizer = find_needed(executable, {"libasan.so."})) environment.prepend("LD_PRELOAD", *sanitizer);
}

// Older loaders send every lazily bound call through a slow path once any audit library is present.
bool audit_is_free() { return strverscmp(gnu_get_libc_version(), "2.35") >= 0; }

}  // namespace

void redirect_to_weft(const Executable& executable, Environment& environment) {
  const std::string route = environment.get(settings::redirect.name).value_or(settings::redirect.text());
  remove_audit_library(environment);
  if (route == "audit" || (is_one_of(route, {"auto", ""}) && audit_is_free()))
    use_audit(environment);
  else if (is_one_of(route, {"preload", "auto", ""}))
    use_preload(executable, environment);
  else if (route != "off")
    stop(exit_status::usage, "{} is \"{}\" but must be auto, audit, preload or off", settings::redirect.name, route);
}

}  // namespace weft::tools
