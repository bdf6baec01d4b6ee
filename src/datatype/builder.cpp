#include "datatype/builder.hpp"

#include <algorithm>
#include <utility>

namespace weft::datatype {
namespace {

// A step of at most this many blocks is written out, since starting a loop costs more than reading so short a list.
// The bound also keeps the cost of each part constant.
constexpr std::int64_t most_unrolled_blocks = 16;
// Any two like steps have a stride, so a shorter run inside a list is no sign of regularity.
constexpr std::size_t shortest_regular_run = 4;

bool is_short(const Step& step) {
  if (step.is_nested()) return false;
  const auto blocks = static_cast<std::int64_t>(step.body != nullptr ? step.body->blocks().size() : 1);
  return step.count * blocks <= most_unrolled_blocks;
}

bool same_shape(const Step& one, const Step& other) {
  return one.size == other.size && one.body == other.body && one.count == other.count && one.stride == other.stride;
}

void append_block(std::vector<Block>& blocks, Offset offset, std::int64_t length) {
  if (!blocks.empty() && blocks.back().offset + blocks.back().length == offset) {
    blocks.back().length += length;
  } else {
    blocks.push_back({offset, length, 0});
  }
}

std::vector<Block> unroll(const Step* first, const Step* last) {
  std::vector<Block> blocks;
  blocks.reserve(last - first == 1 ? first->count : last - first);
  for (const Step* step = first; step != last; ++step) {
    for (std::int64_t index = 0; index < step->count; ++index) {
      const Offset origin = step->offset + step->stride * index;
      if (step->body == nullptr) {
        append_block(blocks, origin, step->size);
        continue;
      }
      for (const Block& block : step->body->blocks()) append_block(blocks, origin + block.offset, block.length);
    }
  }
  return blocks;
}

}  // namespace

void Builder::append(const Step& step) {
  if (!steps_.empty()) {
    Step& last = steps_.back();
    if (last.is_block() && step.is_block() && last.offset + last.size == step.offset) {
      last.size += step.size;
      return;
    }
  }
  steps_.push_back(step);
}

Program Builder::finish() {
  if (steps_.empty()) return {};
  fold_regular_runs();
  const Step root = steps_.size() == 1 ? steps_.front() : join(steps_.data(), steps_.data() + steps_.size());
  return Program::of(root, as_unit(root));
}

// Replaces each row of like, evenly spaced steps by a loop.
void Builder::fold_regular_runs() {
  const std::size_t total = steps_.size();
  std::size_t kept = 0;
  for (std::size_t start = 0; start < total;) {
    const Step first = steps_[start];
    const Offset stride = start + 1 < total ? steps_[start + 1].offset - first.offset : 0;
    std::size_t run = 1;
    while (start + run < total && same_shape(first, steps_[start + run]) &&
           steps_[start + run].offset == first.offset + stride * run) {
      ++run;
    }
    if (run < std::min(shortest_regular_run, total)) run = 1;
    const auto copies = static_cast<std::int64_t>(run);
    steps_[kept++] = repeat(can_repeat(first, copies, stride) ? first : as_unit(first), copies, stride);
    start += run;
  }
  steps_.resize(kept);
}

Step Builder::as_unit(const Step& step) { return step.count == 1 ? step : join(&step, &step + 1); }

// A step of one repetition that stands for all of these. Each row of short steps becomes one list of blocks.
Step Builder::join(const Step* first, const Step* last) {
  std::vector<Step> joined;
  while (first != last) {
    const Step* next_long = std::find_if_not(first, last, is_short);
    if (next_long == first) {
      joined.push_back(*first++);
      continue;
    }
    std::vector<Block> blocks = unroll(first, next_long);
    joined.push_back(blocks.size() == 1 ? Step{.offset = blocks.front().offset, .size = blocks.front().length}
                                        : make_list(std::move(blocks)));
    first = next_long;
  }
  return joined.size() == 1 && joined.front().count == 1 ? joined.front() : make_list(std::move(joined));
}

template <class Entry>
Step Builder::make_list(std::vector<Entry> entries) {
  const BodyPtr& body = new_bodies_.emplace_back(std::make_shared<Body>(std::move(entries)));
  return {.size = body->size(), .body = body.get()};
}

}  // namespace weft::datatype
