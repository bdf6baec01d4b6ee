#include "weft/families.hpp"

#include "base/families.hpp"
#include "common/paths.hpp"

namespace weft::tools {

void act_as_mpichversion(const Words& flags) {
  struct Line {
    std::string_view flag, letter, label, value;
  };
  constexpr Line lines[] = {
      {"--version", "-v", "MPICH Version:", WEFT_MPICH_RELEASE},
      {"--device", "-d", "MPICH Device:", "Weft " WEFT_VERSION ", which provides MPICH's ABI"},
      {"--configure", "-c", "MPICH configure:", "none: Weft finds launchers, networks and GPUs as it runs"}};
  for (const std::string& flag : flags)
    if (std::ranges::none_of(lines, [&](const Line& line) { return flag == line.flag || flag == line.letter; }))
      stop(exit_status::usage, "mpichversion takes --version, --device and --configure, but not \"{}\"", flag);
  for (const Line& line : lines)
    if (flags.empty() || std::ranges::count(flags, line.flag) + std::ranges::count(flags, line.letter) > 0)
      print(text("{:<20}{}\n", line.label, line.value));
}

// The flags that choose components and parameters have nothing to choose from.
void act_as_ompi_info(const Words& flags) {
  struct Line {
    std::string_view label, key;
    std::string value;
  };
  const auto has = [&](std::initializer_list<std::string_view> spellings) {
    return std::ranges::find_first_of(flags, spellings) != flags.end();
  };
  const std::string package = "Weft " WEFT_VERSION ", which runs programs that were built with Open MPI";
  if (has({"--version", "-V"})) return print(text("Open MPI v" WEFT_OPEN_MPI_RELEASE "\n\n{}\n", package));
  const Line lines[] = {{"Package", "package", package},
                        {"Open MPI", "ompi:version:full", WEFT_OPEN_MPI_RELEASE},
                        {"MPI API", "mpi-api:version:full", "3.1.0"},
                        {"Prefix", "path:prefix", installation_prefix()},
                        {"MPI extensions", "options:mpi_ext", "cuda, ftmpi, rocm"},
                        {"Fault Tolerance support", "options:ft_support", "yes"},
                        {"CUDA support", "mca:mpi:base:param:mpi_built_with_cuda_support:value", "true"},
                        {"ROCm support", "mca:mpi:base:param:mpi_built_with_rocm_support:value", "true"}};
  const bool is_parsable = has({"--parsable", "--parseable", "-parsable", "-parseable"});
  for (const auto& [label, key, value] : lines)
    print(is_parsable ? text("{}:{}\n", key, value) : text("{:>24}: {}\n", label, value));
}

}  // namespace weft::tools
