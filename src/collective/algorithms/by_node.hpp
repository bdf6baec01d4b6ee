// Gather, scatter and all-to-all with one message between two nodes, where the linear forms have one between two ranks.
// They take one round on the network, and put each block there once.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::by_node {

// For blocks of any sizes. Each node's first rank bundles the small ones, and the others go straight to their places.
Task gather(Call call, Buffer input, const Blocks& outputs, int root);
Task scatter(Call call, const Blocks& inputs, Buffer output, int root);
// For blocks of equal size, which may be the same as `outputs`. A node's ranks divide the other nodes among them.
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);

}  // namespace weft::collective::by_node
