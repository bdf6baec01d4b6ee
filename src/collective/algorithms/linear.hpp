// The linear algorithms: one message for each block, straight from the rank that has it to the one that needs it.
// They serve any sizes, and two groups as well as one.
#pragma once

#include "collective/collectives.hpp"
#include "collective/exchange.hpp"

namespace weft::collective::linear {

Task gather(Call call, Buffer input, const Blocks& outputs, int root);
Task scatter(Call call, const Blocks& inputs, Buffer output, int root);
Task allgather(Call call, Buffer input, const Blocks& outputs);
Task alltoall(Call call, const Blocks& inputs, const Blocks& outputs);
Task alltoall_in_place(Call call, const Blocks& blocks);

struct Edge {
  int rank;
  Buffer data;
};

// Edges between the same two ranks pair up in the order in which they are listed.
Task along_edges(Call call, const std::vector<Edge>& outgoing, const std::vector<Edge>& incoming);

}  // namespace weft::collective::linear
