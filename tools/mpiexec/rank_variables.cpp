#include "mpiexec/rank_variables.hpp"

#include <array>

namespace weft::tools {
namespace {

// Rank, size, local rank and local size. No job's id is here, nor OMPI_UNIVERSE_SIZE: from those a library or a nested
// launcher would conclude that the other launcher is there.
constexpr std::array<const char*, 4> rank_variable_names[] = {
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {nullptr, nullptr, "OMPI_COMM_WORLD_NODE_RANK", nullptr},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE", "MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE"},
    {"PALS_RANKID", nullptr, "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
    {nullptr, nullptr, "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"},
};

}  // namespace

void set_rank_variables(Environment& environment, int rank, int size, int local_rank, int local_size) {
  const std::array values{rank, size, local_rank, local_size};
  for (const auto& names : rank_variable_names)
    for (size_t i = 0; i < values.size(); ++i)
      if (names[i]) environment.set(names[i], std::to_string(values[i]));
}

void unset_rank_variables(Environment& environment) {
  for (const auto& names : rank_variable_names)
    for (const char* name : names)
      if (name) environment.unset(name);
}

}  // namespace weft::tools
