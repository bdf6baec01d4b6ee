#include "collective/algorithms/dissemination.hpp"

#include "collective/exchange.hpp"

namespace weft::collective::dissemination {

Task barrier(Call call) {
  Exchange exchange(call);
  for (int distance = 1; distance < call.team.size(); distance *= 2) {
    exchange.send(call.team.peer_at(distance), Buffer());
    exchange.receive(call.team.peer_at(-distance), Buffer());
    co_await exchange.finish();
  }
}

}  // namespace weft::collective::dissemination
