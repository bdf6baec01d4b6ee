// The values of the flags about the ranks' streams, and about what mpiexec reports.
#pragma once

#include "mpiexec/command/flags.hpp"

namespace weft::tools {

inline constexpr char rank_label[] = "[%r] ";

// Stops now at a field that could not be filled in later.
const std::string& checked_pattern(const Use& use);
// Open MPI's --output.
void set_output(const Use& use, const std::string& value);
void set_display(const Use& use);
void set_input_rank(const Use& use);

}  // namespace weft::tools
