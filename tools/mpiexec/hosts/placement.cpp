#include "mpiexec/hosts/placement.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace weft::tools {
namespace {

// Clients read a whole reply into 1024 bytes.
constexpr size_t longest_mapping = 960;

// Triples of first host, number of hosts, and consecutive ranks on each.
std::string describe(const std::vector<Block>& blocks) {
  std::string mapping = "(vector";
  for (size_t first = 0, end = 0; first < blocks.size(); first = end) {
    const Block& block = blocks[first];
    for (int host = block.host; end < blocks.size() && blocks[end].host == host && blocks[end].ranks == block.ranks;) {
      ++end;
      ++host;
    }
    mapping += text(",({},{},{})", block.host, end - first, block.ranks);
  }
  return mapping + ")";
}

}  // namespace

Round make_round(const std::vector<int>& slots, bool in_turn) {
  const int hosts = static_cast<int>(slots.size());
  Round round;
  if (!in_turn) {
    for (int host = 0; host < hosts; ++host) round.push_back({host, slots[host]});
    return round;
  }
  // Where hosts are alike, so are the passes over them, and one keeps the mapping short.
  const auto [fewest, most] = std::minmax_element(slots.begin(), slots.end());
  for (int pass = 0; pass < (*fewest == *most ? 1 : *most); ++pass)
    for (int host = 0; host < hosts; ++host)
      if (slots[host] > pass) round.push_back({host, 1});
  return round;
}

std::vector<Block> deal(const Round& round, int ranks) {
  std::vector<Block> blocks;
  for (size_t next = 0; ranks > 0; next = (next + 1) % round.size()) {
    const int count = std::min(round[next].ranks, ranks);
    if (blocks.empty() || blocks.back().host != round[next].host) blocks.push_back({round[next].host, 0});
    blocks.back().ranks += count;
    ranks -= count;
  }
  return blocks;
}

std::string process_mapping(const Round& round, int ranks) {
  // Readers repeat a mapping that places too few ranks.
  for (const std::string& mapping : {describe(deal(round, ranks)), describe(round)})
    if (mapping.size() <= longest_mapping) return mapping;
  return "";
}

}  // namespace weft::tools
