// Messages there and back between two ranks, which are timed and checked.
#pragma once

#include "messaging/engine.hpp"

namespace weft::doctor {

// For one way, in nanoseconds.
struct Times {
  std::int64_t best, median;
};

// Both ranks of a pair call it. `trouble` is where the engine leaves a failure of the network. After a failure messages
// stay posted, so the same pair's next game needs another tag.
Times play_ping_pong(messaging::Engine& engine, int peer, int tag, std::int64_t size, int rallies,
                     std::string& trouble);

}  // namespace weft::doctor
