#include "common/containers.hpp"

#include "common/paths.hpp"
#include "common/words.hpp"

namespace weft::tools {
namespace {

bool is_apptainer(std::string_view command) {
  return is_one_of(base_name(command), {"apptainer", "singularity"}) || command.ends_with(".sif");
}

}  // namespace

bool is_container_runtime(std::string_view command) {
  return is_apptainer(command) ||
         is_one_of(base_name(command), {"ch-run", "docker", "enroot", "podman", "podman-hpc", "sarus", "shifter"});
}

// Apptainer reads Singularity's variables too, but remarks on them.
void reach_into_container(std::string_view command, Environment& environment) {
  if (!is_apptainer(command)) return;
  const std::string family = base_name(command) == "singularity" ? "SINGULARITY" : "APPTAINER";
  const std::string binds = environment.get(family + "_BIND").value_or("");
  environment.set(family + "_BIND", text("{}{}{}", binds, binds.empty() ? "" : ",", installation_prefix()));
  for (const char* name : {"LD_AUDIT", "LD_PRELOAD", "GLIBC_TUNABLES"})
    if (const auto value = environment.get(name)) environment.set(text("{}ENV_{}", family, name), *value);
}

}  // namespace weft::tools
