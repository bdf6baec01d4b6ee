#include "collective/algorithms/recursive_doubling.hpp"

#include <bit>

#include "collective/algorithms/segments.hpp"
#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::recursive_doubling {
namespace {

Buffer bytes_in(const std::byte* base, Span span) { return Buffer::contiguous(base + span.begin, span.length()); }

// Ranks pair up until their number is a power of two, and then swap with ranks at doubling distances. The data is
// either swapped whole, or halved at each swap and put together again afterwards.
template <bool halves>
Task reduce_segment(Call call, const ReduceArgs& args, Segment segment) {
  const std::byte* own = segment.own;
  std::byte *const result = segment.result, *const incoming = segment.incoming;
  const std::int64_t length = segment.length;
  const PeerList& members = call.team.members();
  const int rank = call.team.rank(), places = std::bit_floor<unsigned>(members.size()), pairs = members.size() - places;
  const bool is_paired = rank < 2 * pairs;
  const int place = is_paired ? rank / 2 : rank - pairs;
  const auto peer_at = [&](int other) { return members[other < pairs ? 2 * other : other + pairs]; };
  const Span all{0, length};
  Exchange exchange(call);
  if (is_paired && rank % 2 == 1) {
    exchange.send(members[rank - 1], bytes_in(own, all));
    co_await exchange.finish();
    exchange.receive(members[rank - 1], bytes_in(result, all));
    co_await exchange.finish();
    co_return;
  }
  if (is_paired) {
    exchange.receive(members[rank + 1], bytes_in(incoming, all));
    co_await exchange.finish();
    args.combine(call, own, incoming, result, length);
    own = result;
  }

  Span kept = all;
  std::vector<Span> given;
  for (int distance = 1; distance < places; distance *= 2) {
    const bool is_lower = (place & distance) == 0;
    Span sent = kept;
    if (halves) {
      const std::int64_t element = args.reducer->element_size,
                         middle = kept.begin + kept.length() / element / 2 * element;
      (is_lower ? kept.end : kept.begin) = (is_lower ? sent.begin : sent.end) = middle;
      given.push_back(sent);
    }
    exchange.send(peer_at(place ^ distance), bytes_in(own, sent));
    exchange.receive(peer_at(place ^ distance), Buffer::contiguous(incoming, kept.length()));
    co_await exchange.finish();
    const std::byte* const ours = own + kept.begin;
    args.combine(call, is_lower ? ours : incoming, is_lower ? incoming : ours, result + kept.begin, kept.length());
    own = result;
  }
  // So far the messages were the same for any size. By now every rank has heard of a disagreement, so all stop here.
  if (call.run.is_spoiled) given.clear();
  for (int distance = places / 2; !given.empty(); distance /= 2, given.pop_back()) {
    exchange.send(peer_at(place ^ distance), bytes_in(result, kept));
    exchange.receive(peer_at(place ^ distance), bytes_in(result, given.back()));
    co_await exchange.finish();
    kept = {std::min(kept.begin, given.back().begin), std::max(kept.end, given.back().end)};
  }
  if (is_paired) exchange.send(members[rank + 1], bytes_in(result, all));
  co_await exchange.finish();
}

}  // namespace

Task reduce(Call call, ReduceArgs args) { return in_segments(call, args, reduce_segment<false>); }
Task reduce_as_rabenseifner(Call call, ReduceArgs args) { return in_segments(call, args, reduce_segment<true>); }

// After each round, a rank's running result covers twice as many of the ranks up to itself.
Task scan(Call call, ReduceArgs args, bool includes_self) {
  const PeerList& members = call.team.members();
  const int rank = call.team.rank();
  const std::int64_t size = args.input.size;
  const Scratch with_self(size), before_self(includes_self ? 0 : size), incoming(size);
  datatype::copy(args.input, with_self.all());
  Exchange exchange(call);
  for (int distance = 1; distance < members.size(); distance *= 2) {
    if (rank + distance < members.size()) exchange.send(members[rank + distance], with_self.all());
    if (rank >= distance) exchange.receive(members[rank - distance], incoming.all());
    co_await exchange.finish();
    if (rank < distance) continue;
    args.combine(call, incoming.data(), with_self.data(), with_self.data(), size);
    if (!includes_self && distance == 1) datatype::copy(incoming.all(), before_self.all());
    if (!includes_self && distance > 1)
      args.combine(call, incoming.data(), before_self.data(), before_self.data(), size);
  }
  args.output.unpack(0, args.output.size, (includes_self ? with_self : before_self).data());
}

}  // namespace weft::collective::recursive_doubling
