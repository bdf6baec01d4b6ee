// Divides a team by color. Only one rank of each node ever holds the choices of all.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective {

struct [[gnu::packed]] SplitChoice {
  std::int64_t color;  // negative for none
  std::int32_t key;
};

// The peers that made the choices with this color, in the order of their keys, and then of their ranks.
PeerList peers_with(std::int64_t color, std::span<const SplitChoice> choices, const PeerList& peers);

// `members` gets those of this rank's color.
Task split(Call call, SplitChoice own, PeerList& members);

}  // namespace weft::collective
