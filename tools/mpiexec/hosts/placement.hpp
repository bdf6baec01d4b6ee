// Which ranks run on which host. Hosts are numbers here.
#pragma once

#include <string>
#include <vector>

namespace weft::tools {

struct Offer {
  int host;
  int slots;
  int most_ranks;
};

// The hosts of `count` ranks, or of fewer if all hosts reach their limits. Ranks are dealt out in rounds, each of which
// uses every slot once, and a host gets up to `turn` of them at a time. The slots that each host has `taken` are
// passed over.
std::vector<int> deal(const std::vector<Offer>& offers, int turn, int count, const std::vector<int>& taken);

// The value of PMI_process_mapping for the ranks' hosts. It is empty if it would be too long.
std::string process_mapping(const std::vector<int>& hosts);

}  // namespace weft::tools
