// The words for the parts of a standing. Ranks are always those of MPI_COMM_WORLD.
#pragma once

#include "diagnosis/standing.hpp"

namespace weft::tools {

// "rank 3" or "ranks 0-2,5", of sorted ranks.
std::string ranks_in_words(const std::vector<int>& ranks);
std::string communicator_in_words(const std::string& name, std::uint64_t context);
// What follows "waits for".
std::string lack_in_words(const diagnosis::Lack& lack);

}  // namespace weft::tools
