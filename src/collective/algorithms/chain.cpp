#include "collective/algorithms/chain.hpp"

#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::chain {

Task scan(Call call, ReduceArgs args, bool includes_self, std::int64_t segment_size) {
  const Team& team = call.team;
  const std::int64_t slot = args.whole_elements(segment_size);
  const Scratch before(slot), with_self(slot);
  Buffer outgoing;
  Exchange exchange(call);
  for (std::int64_t position = 0; position < args.input.size || outgoing.size > 0; position += slot) {
    const Span span = Span{position, position + slot}.within({0, args.input.size});
    if (outgoing.size > 0 && team.rank() + 1 < team.size()) exchange.send(team.peer_at(1), outgoing);
    if (span.length() > 0 && team.rank() > 0) exchange.receive(team.peer_at(-1), before.part(0, span.length()));
    co_await exchange.finish();
    outgoing = with_self.part(0, span.length());
    if (span.length() == 0) break;
    args.input.pack(position, span.length(), with_self.data());
    if (team.rank() > 0) args.combine(call, before.data(), with_self.data(), with_self.data(), span.length());
    if (args.output.size > 0) args.output.unpack(position, span.length(), (includes_self ? with_self : before).data());
  }
}

}  // namespace weft::collective::chain
