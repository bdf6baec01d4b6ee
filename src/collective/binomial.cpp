#include "collective/binomial.hpp"

#include "collective/binomial_tree.hpp"
#include "collective/bruck.hpp"
#include "collective/exchange.hpp"
#include "collective/scratch.hpp"

namespace weft::collective::binomial {

Task broadcast(Call call, Buffer data, int root) {
  const BinomialTree tree(call.team, root);
  Exchange exchange(call);
  if (tree.place != 0) {
    exchange.receive_promptly(tree.parent(), data);
    co_await exchange.finish();
  }
  tree.for_each_child([&](int child, int, int) { exchange.send(child, data); });
  co_await exchange.finish();
}

Task scatter_allgather(Call call, Buffer data, int root) {
  const BinomialTree tree(call.team, root);
  const Scratch packed(data.is_contiguous() ? 0 : data.size);
  std::byte* const all = data.is_contiguous() ? data.base : packed.data();
  std::vector<std::int64_t> bounds;
  for (int place = 0; place <= tree.size; ++place)
    bounds.push_back(place == tree.size ? data.size : data.size / tree.size * place);
  const auto pieces = [&](int first, int end) {
    return Buffer::contiguous(all + bounds[first], bounds[end] - bounds[first]);
  };

  Exchange exchange(call);
  if (tree.place == 0)
    datatype::copy(data, pieces(0, tree.size));
  else
    exchange.receive(tree.parent(), pieces(tree.place, tree.end()));
  co_await exchange.finish();
  tree.for_each_child([&](int child, int first, int end) { exchange.send(child, pieces(first, end)); });
  co_await exchange.finish();
  // The root's own buffer may be read-only, and so must not be written to even with the same bytes.
  const Scratch spare(tree.place == 0 && data.is_contiguous() ? data.size : 0);
  if (spare.data()) datatype::copy(pieces(0, 1), spare.all());
  co_await bruck::allgather_packed(call, spare.data() ? spare.data() : all, bounds, root);
  if (tree.place != 0) datatype::copy(pieces(0, tree.size), data);
}

Task gather(Call call, Buffer input, const Blocks& outputs, int root) {
  const BinomialTree tree(call.team, root);
  const std::int64_t block = tree.place == 0 ? outputs[0].size : input.size;
  const Scratch bundle((tree.end() - tree.place) * block);
  Exchange exchange(call);
  tree.for_each_child([&](int child, int first, int end) {
    exchange.receive(child, bundle.part((first - tree.place) * block, (end - first) * block));
  });
  copy_own_block(call, input, tree.place == 0 ? outputs[root] : bundle.all());
  co_await exchange.finish();
  if (tree.place != 0) exchange.send(tree.parent(), bundle.all());
  for (int place = 1; tree.place == 0 && place < tree.size; ++place)
    outputs[tree.rank_at(place)].unpack(0, block, bundle.data() + place * block);
  co_await exchange.finish();
}

Task scatter(Call call, const Blocks& inputs, Buffer output, int root) {
  const BinomialTree tree(call.team, root);
  const std::int64_t block = tree.place == 0 ? inputs[0].size : output.size;
  const Scratch bundle((tree.end() - tree.place) * block);
  Exchange exchange(call);
  if (tree.place != 0) exchange.receive(tree.parent(), bundle.all());
  for (int place = 1; tree.place == 0 && place < tree.size; ++place)
    inputs[tree.rank_at(place)].pack(0, block, bundle.data() + place * block);
  co_await exchange.finish();
  tree.for_each_child([&](int child, int first, int end) {
    exchange.send(child, bundle.part((first - tree.place) * block, (end - first) * block));
  });
  copy_own_block(call, tree.place == 0 ? inputs[root] : bundle.part(0, block), output);
  co_await exchange.finish();
}

}  // namespace weft::collective::binomial
