#include "collective/by_messages.hpp"

#include "collective/algorithms/binomial.hpp"
#include "collective/algorithms/bruck.hpp"
#include "collective/algorithms/chain.hpp"
#include "collective/algorithms/pairwise.hpp"
#include "collective/algorithms/recursive_doubling.hpp"
#include "collective/algorithms/recursive_halving.hpp"
#include "collective/algorithms/ring.hpp"
#include "collective/algorithms/two_trees.hpp"
#include "collective/choice.hpp"

namespace weft::collective::by_messages {
namespace {

Choice choose_reduction(Call call, Pattern pattern, const ReduceArgs& args, int rails = 1) {
  return choose(call, {pattern, args.input.size, true, args.reducer->is_commutative, rails});
}

Task reduce_with(Choice choice, Call call, const ReduceArgs& args) {
  switch (choice.algorithm) {
    case Algorithm::binomial: return binomial::reduce(call, args);
    case Algorithm::two_trees: return two_trees::reduce(call, args, choice.segment_size);
    case Algorithm::recursive_halving: return recursive_halving::allreduce(call, args);
    case Algorithm::rabenseifner: return recursive_doubling::reduce_as_rabenseifner(call, args);
    default: return recursive_doubling::reduce(call, args);
  }
}

}  // namespace

Task broadcast(Call call, Buffer data, int root) {
  switch (const Choice choice = choose(call, {Pattern::bcast, data.size}); choice.algorithm) {
    case Algorithm::two_trees: return two_trees::broadcast(call, data, root, choice.segment_size);
    case Algorithm::scatter_allgather: return binomial::scatter_allgather(call, data, root);
    default: return binomial::broadcast(call, data, root);
  }
}

Task allgather(Call call, Parts parts) {
  const auto [total, largest] = parts.sizes();
  const Choice choice = choose(call, {.pattern = Pattern::allgather, .bytes = total, .largest_part = largest});
  return choice.algorithm == Algorithm::ring ? ring::allgather(call, parts, choice.segment_size)
                                             : bruck::allgather(call, parts);
}

Task reduce(Call call, const ReduceArgs& args, int rails) {
  const Pattern pattern = args.purpose.kind == Purpose::Kind::reduce ? Pattern::reduce : Pattern::allreduce;
  return reduce_with(choose_reduction(call, pattern, args, rails), call, args);
}

Task reduce_scatter(Call call, const ReduceArgs& args, std::span<const std::int64_t> bounds) {
  Problem problem{
      .pattern = Pattern::reduce_scatter, .bytes = args.input.size, .commutes = args.reducer->is_commutative};
  for (std::size_t member = 1; member < bounds.size(); ++member)
    problem.largest_part = std::max(problem.largest_part, bounds[member] - bounds[member - 1]);
  switch (const Choice choice = choose(call, problem); choice.algorithm) {
    case Algorithm::pairwise: return pairwise::reduce_scatter(call, args, bounds);
    case Algorithm::recursive_halving: return recursive_halving::reduce_scatter(call, args, bounds);
    default: return reduce_with(choice, call, args);
  }
}

Task scan(Call call, const ReduceArgs& args, bool includes_self) {
  const Choice choice = choose_reduction(call, Pattern::scan, args);
  return choice.algorithm == Algorithm::chain ? chain::scan(call, args, includes_self, choice.segment_size)
                                              : recursive_doubling::scan(call, args, includes_self);
}

}  // namespace weft::collective::by_messages
