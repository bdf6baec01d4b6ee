#include "collective/recursive_doubling.hpp"

#include <array>
#include <bit>

#include "base/units.hpp"
#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::recursive_doubling {
namespace {

void combine(Call call, const ReduceArgs& args, const std::byte* left, const std::byte* right, std::byte* out,
             std::int64_t length) {
  const std::array operands{left, right};
  if (length > 0 && !call.run.is_spoiled) args.reducer->reduce(operands, out, length);
}

Buffer bytes_in(const std::byte* base, Span span) { return Buffer::contiguous(base + span.begin, span.length()); }

// Leaves in `result` the reduction of everyone's `length` bytes at `own`, which may be the same place.
//
// Ranks pair up until their number is a power of two, and then swap with ranks at doubling distances. Small data is
// swapped whole. Large data is halved at each swap, and the halves are put together again afterwards (Rabenseifner).
Task reduce_segment(Call call, const ReduceArgs& args, const std::byte* own, std::byte* result, std::byte* incoming,
                    std::int64_t length) {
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
    combine(call, args, own, incoming, result, length);
    own = result;
  }

  // Between two ranks, halving saves arithmetic but no bytes.
  const bool halves = length > (places == 2 ? 128 : 16) * KiB;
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
    combine(call, args, is_lower ? ours : incoming, is_lower ? incoming : ours, result + kept.begin, kept.length());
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

// Segments bound the scratch memory, and keep it in the cache. With no bytes there is still one, so that a rank whose
// count is zero by mistake stays in step.
Task reduce(Call call, ReduceArgs args) {
  const Span all{0, args.input.size};
  const std::int64_t segment_size = std::min(all.end, args.whole_elements(std::max(1024, 64 * call.team.size()) * KiB));
  const bool is_direct = args.wants_all() && args.output.is_contiguous();
  const Scratch scratch(is_direct ? segment_size : 2 * segment_size);
  std::int64_t position = 0;
  do {
    const Span segment = Span{position, position + segment_size}.within(all), part = segment.within(args.wanted());
    std::byte* const result = is_direct ? args.output.base + position : scratch.data() + segment_size;
    if (!args.input.is_contiguous() && all.end > 0) args.input.pack(position, segment.length(), result);
    const std::byte* const own = args.input.is_contiguous() ? args.input.base + position : result;
    co_await reduce_segment(call, args, own, result, scratch.data(), segment.length());
    if (call.run.is_spoiled) break;
    if (!is_direct && part.length() > 0)
      args.output.unpack(part.begin - args.position, part.length(), result + (part.begin - position));
    position += segment_size;
  } while (position < all.end);
}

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
    combine(call, args, incoming.data(), with_self.data(), with_self.data(), size);
    if (!includes_self && distance == 1) datatype::copy(incoming.all(), before_self.all());
    if (!includes_self && distance > 1)
      combine(call, args, incoming.data(), before_self.data(), before_self.data(), size);
  }
  args.output.unpack(0, args.output.size, (includes_self ? with_self : before_self).data());
}

}  // namespace weft::collective::recursive_doubling
