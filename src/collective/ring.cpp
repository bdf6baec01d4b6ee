#include "collective/ring.hpp"

#include "collective/exchange.hpp"

namespace weft::collective::ring {

Task allgather(Call call, Buffer input, const Blocks& outputs) {
  const Team& team = call.team;
  copy_own_block(call, input, outputs[team.rank()]);
  Exchange exchange(call);
  for (int age = 0; age < team.size() - 1; ++age) {
    exchange.send(team.peer_at(1), outputs[(team.rank() - age + team.size()) % team.size()]);
    exchange.receive(team.peer_at(-1), outputs[(team.rank() - age - 1 + team.size()) % team.size()]);
    co_await exchange.finish();
  }
}

}  // namespace weft::collective::ring
