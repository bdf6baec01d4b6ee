// Which ranks run on which host.
#pragma once

#include <string>
#include <vector>

namespace weft::tools {

// Consecutive ranks on one host.
struct Block {
  int host;
  int ranks;
};

// Ranks are dealt out in rounds, each of which uses every slot once.
using Round = std::vector<Block>;

// Fills each host before the next, or else gives each host that has room one rank in turn.
Round make_round(const std::vector<int>& slots, bool in_turn);

// Repeats the round until it holds `ranks`.
std::vector<Block> deal(const Round& round, int ranks);

// The value of PMI_process_mapping, which is empty if it would be too long.
std::string process_mapping(const Round& round, int ranks);

}  // namespace weft::tools
