#include "collective/algorithms/two_trees.hpp"

#include <bit>

#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::two_trees {
namespace {

// A rank's links in one of the trees, and that tree's half of the data.
//
// The ranks after the root have the places 1 to P - 1 of a balanced search tree, whose leaves are the odd places. In
// the second tree each has the next place. The root is above the top of both.
//
// All ranks count steps alike, and a segment moves one level in each. So the two ends of a message are in the same
// step, and neither tree can hold up the other in a circle.
struct Branch {
  Branch(const Team& team, int root, int tree, Span half, std::int64_t segment_size)
      : half(half), segment_size(segment_size) {
    const int count = team.size() - 1, own = (team.rank() - root + team.size()) % team.size();
    const auto peer_at = [&](int place) {
      return team.members()[(root + (place - 1 - tree + count) % count + 1) % team.size()];
    };
    const auto child_of = [count](int place, int side) {
      int step = (place & -place) / 2;
      while (step > 0 && place + side * step > count) step /= 2;
      return step == 0 ? 0 : place + side * step;
    };
    int place = static_cast<int>(std::bit_floor<unsigned>(count));
    height = std::bit_width<unsigned>(count);
    if (own == 0) {
      children.push_back(peer_at(place));
      return;
    }
    parent = team.members()[root];
    const int own_place = (own - 1 + tree) % count + 1;
    for (depth = 1; place != own_place; ++depth) {
      parent = peer_at(place);
      place = child_of(place, own_place < place ? -1 : 1);
    }
    for (const int side : {-1, 1})
      if (const int child = child_of(place, side)) children.push_back(peer_at(child));
  }

  std::int64_t steps() const { return (half.length() + segment_size - 1) / segment_size + height; }
  // Empty before the first and after the last.
  Span segment(std::int64_t number) const {
    return Span{half.begin + number * segment_size, half.begin + (number + 1) * segment_size}.within(half);
  }

  Span half;
  std::int64_t segment_size;
  int depth = 0, height, parent = 0;
  std::vector<int> children;
};

std::array<Branch, 2> branches_for(Call call, int root, std::int64_t size, std::int64_t segment_size,
                                   std::int64_t element) {
  const std::int64_t middle = (size / element + 1) / 2 * element, each = (segment_size / 2 / element + 1) * element;
  return {Branch(call.team, root, 0, {0, middle}, each), Branch(call.team, root, 1, {middle, size}, each)};
}

}  // namespace

Task broadcast(Call call, Buffer data, int root, std::int64_t segment_size) {
  const std::array branches = branches_for(call, root, data.size, segment_size, 1);
  // A segment that is passed on, and the next.
  const std::int64_t slot = data.is_contiguous() ? 0 : branches[0].segment_size;
  const Scratch packed(4 * slot);
  const auto bytes_of = [&](int tree, std::int64_t number) {
    const Span span = branches[tree].segment(number);
    return slot ? packed.part((2 * tree + (number & 1)) * slot, span.length())
                : Buffer::contiguous(data.base + span.begin, span.length());
  };
  Exchange exchange(call);
  for (std::int64_t step = 0; step < branches[0].steps(); ++step) {
    for (const int tree : {0, 1}) {
      const Branch& branch = branches[tree];
      const std::int64_t number = step - branch.depth;
      if (const Buffer next = bytes_of(tree, number + 1); branch.depth > 0 && next.size > 0)
        exchange.receive(branch.parent, next);
      const Buffer held = bytes_of(tree, number);
      if (held.size == 0) continue;
      if (slot && branch.depth == 0) data.pack(branch.segment(number).begin, held.size, held.base);
      if (slot && branch.depth > 0) data.unpack(branch.segment(number).begin, held.size, held.base);
      for (const int child : branch.children) exchange.send(child, held);
    }
    co_await exchange.finish();
  }
}

Task reduce(Call call, ReduceArgs args, std::int64_t segment_size) {
  const std::array branches =
      branches_for(call, args.purpose.root, args.input.size, segment_size, args.reducer->element_size);
  // For each tree: the partial result, and what comes from each child.
  const std::int64_t slot = branches[0].segment_size;
  const Scratch scratch(6 * slot);
  const auto place_of = [&](int tree, std::size_t index) { return scratch.data() + (3 * tree + index) * slot; };
  std::array<Buffer, 2> partials;
  Exchange exchange(call);
  for (std::int64_t step = 0; step <= branches[0].steps(); ++step) {
    const auto span_in = [step](const Branch& branch) { return branch.segment(step - branch.height + branch.depth); };
    for (const int tree : {0, 1}) {
      const Branch& branch = branches[tree];
      if (branch.depth > 0 && partials[tree].size > 0) exchange.send(branch.parent, partials[tree]);
      for (std::size_t child = 0; child < branch.children.size() && span_in(branch).length() > 0; ++child)
        exchange.receive(branch.children[child],
                         Buffer::contiguous(place_of(tree, 1 + child), span_in(branch).length()));
    }
    co_await exchange.finish();
    for (const int tree : {0, 1}) {
      const Branch& branch = branches[tree];
      const Span span = span_in(branch);
      partials[tree] = Buffer();
      if (span.length() == 0) continue;
      const bool is_direct = branch.depth == 0 && args.output.is_contiguous();
      std::byte* const result = is_direct ? args.output.base + span.begin : place_of(tree, 0);
      const std::byte* partial = args.adjacent_input(span, place_of(tree, 0));
      for (std::size_t child = 0; child < branch.children.size(); ++child, partial = result)
        args.combine(call, partial, place_of(tree, 1 + child), result, span.length());
      partials[tree] = Buffer::contiguous(partial, span.length());
      if (branch.depth == 0 && !is_direct) args.output.unpack(span.begin, span.length(), result);
    }
  }
}

}  // namespace weft::collective::two_trees
