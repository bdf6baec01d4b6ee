// Collectives along a binomial tree, which has log2(P) levels.
#pragma once

#include "collective/collectives.hpp"

namespace weft::collective::binomial {

// Every edge carries all the data.
Task broadcast(Call call, Buffer data, int root);
// Van de Geijn's broadcast, for large data: the root scatters it, and an allgather follows. No rank sends more than
// twice the data.
Task scatter_allgather(Call call, Buffer data, int root);

// For small blocks of equal size. An edge carries those of its subtree in one bundle.
Task gather(Call call, Buffer input, const Blocks& outputs, int root);
Task scatter(Call call, const Blocks& inputs, Buffer output, int root);

}  // namespace weft::collective::binomial
