// The values of Hydra's and Open MPI's flags for mapping, ranking and binding.
#pragma once

#include "mpiexec/command/flags.hpp"

namespace weft::tools {

Level parse_level(std::string_view flag, const std::string& word);

void set_bind_to(const Use& use, const std::string& value);
void set_map_by(const Use& use, const std::string& value);
void set_rank_by(const Use& use, const std::string& value);
void set_rank_map(const Use& use);

}  // namespace weft::tools
