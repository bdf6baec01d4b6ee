#include "collective/algorithms/between_groups.hpp"

#include "collective/exchange.hpp"
#include "collective/within_group.hpp"

namespace weft::collective::between_groups {

Task swap(Call call, Buffer ours, Buffer theirs) {
  Exchange exchange(call);
  if (call.team.rank() == 0) {
    exchange.send(call.team.partners()[0], ours);
    exchange.receive(call.team.partners()[0], theirs);
  }
  co_await exchange.finish();
  co_await within_group::broadcast(call, theirs, 0);
}

Task barrier(Call call) {
  co_await within_group::barrier(call);
  co_await swap(call, Buffer(), Buffer());
}

Task broadcast(Call call, Buffer data, int root) {
  Exchange exchange(call);
  if (root == own_root)
    exchange.send(call.team.partners()[0], data);
  else if (call.team.rank() == 0)
    exchange.receive(call.team.partners()[root], data);
  co_await exchange.finish();
  if (root != own_root) co_await within_group::broadcast(call, data, 0);
}

Task reduce(Call call, Buffer input, Buffer output, const Reducer& reducer, int root) {
  std::vector<std::byte> result(call.team.rank() == 0 ? input.size : 0);
  Exchange exchange(call);
  if (root == own_root) {
    exchange.receive(call.team.partners()[0], output);
  } else {
    co_await within_group::reduce(call, input, Buffer::of_all(result), reducer, 0);
    if (call.team.rank() == 0) exchange.send(call.team.partners()[root], Buffer::of_all(result));
  }
  co_await exchange.finish();
}

Task reduce_scatter(Call call, Buffer input, Buffer output, std::int64_t position, const Reducer& reducer) {
  std::vector<std::byte> ours(call.team.rank() == 0 ? input.size : 0), theirs(input.size);
  co_await within_group::reduce(call, input, Buffer::of_all(ours), reducer, 0);
  co_await swap(call, Buffer::of_all(ours), Buffer::of_all(theirs));
  output.unpack(0, output.size, theirs.data() + position);
}

}  // namespace weft::collective::between_groups
