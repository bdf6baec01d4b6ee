#include "mpiexec/hosts/placement.hpp"

#include <algorithm>
#include <span>

#include "base/error.hpp"

namespace weft::tools {
namespace {

// Clients read a whole reply into 1024 bytes.
constexpr size_t longest_mapping = 960;

// Consecutive ranks on one host.
struct Block {
  int host;
  int ranks;
};

// Triples of first host, number of hosts, and consecutive ranks on each.
std::string describe(std::span<const int> hosts) {
  std::vector<Block> blocks;
  for (const int host : hosts) {
    if (blocks.empty() || blocks.back().host != host) blocks.push_back({host, 0});
    ++blocks.back().ranks;
  }
  std::string mapping = "(vector";
  for (size_t first = 0, end = 0; first < blocks.size() && mapping.size() <= longest_mapping; first = end) {
    const Block& block = blocks[first];
    for (int host = block.host; end < blocks.size() && blocks[end].host == host && blocks[end].ranks == block.ranks;) {
      ++end;
      ++host;
    }
    mapping += text(",({},{},{})", block.host, end - first, block.ranks);
  }
  return mapping + ")";
}

// By the prefix function of Knuth, Morris and Pratt.
size_t shortest_period(const std::vector<int>& hosts) {
  std::vector<size_t> border(hosts.size());
  for (size_t at = 1, length = 0; at < hosts.size(); ++at) {
    while (length > 0 && hosts[at] != hosts[length]) length = border[length - 1];
    if (hosts[at] == hosts[length]) ++length;
    border[at] = length;
  }
  return hosts.size() - border.back();
}

}  // namespace

std::vector<int> deal(const std::vector<Offer>& offers, int turn, int count, const std::vector<int>& taken) {
  std::vector<int> hosts, passed(taken.size());
  std::vector<Offer> round;
  const auto is_spent = [&](const Offer& offer) { return offer.slots == 0 || passed[offer.host] >= offer.most_ranks; };
  while (std::ssize(hosts) < count) {
    std::erase_if(round, is_spent);
    if (round.empty()) std::ranges::remove_copy_if(offers, std::back_inserter(round), is_spent);
    if (round.empty()) break;
    for (Offer& offer : round)
      for (int i = 0; i < turn && !is_spent(offer) && std::ssize(hosts) < count; ++i, --offer.slots)
        if (++passed[offer.host] > taken[offer.host]) hosts.push_back(offer.host);
  }
  return hosts;
}

std::string process_mapping(const std::vector<int>& hosts) {
  std::string mapping = describe(hosts);
  // Readers repeat a mapping that places too few ranks.
  if (mapping.size() > longest_mapping) mapping = describe(std::span(hosts).first(shortest_period(hosts)));
  return mapping.size() <= longest_mapping ? mapping : "";
}

}  // namespace weft::tools
