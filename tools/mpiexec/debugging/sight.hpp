// What a host has seen of one of its ranks.
#pragma once

#include "diagnosis/standing.hpp"
#include "status/stacks.hpp"

namespace weft::tools {

struct Sight {
  int rank = 0;
  std::optional<diagnosis::Standing> waiting;
  std::optional<Stack> running, crashed;
  std::string measurements;  // For the profile.
};

inline void code_fields(Coder& code, Sight& it) { code(it.rank, it.waiting, it.running, it.crashed, it.measurements); }

}  // namespace weft::tools
