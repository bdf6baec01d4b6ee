#include "datatype/transfer.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "datatype/copy_kernels.hpp"

namespace weft::datatype {
namespace {

// Whether the step repeats one strided row of blocks.
bool is_grid(const Step& step) {
  return step.is_nested() && step.body->steps().size() == 1 && step.body->steps().front().body == nullptr;
}

// Whether one kernel copies whole repetitions of the step.
bool is_leaf(const Step& step) { return !step.is_nested() || is_grid(step); }

template <Direction direction>
void copy_leaf(const Step& step, Address base, std::int64_t position, std::int64_t length, Address packed);

// Packed bytes [position, position + length) of the one repetition at `origin`.
template <Direction direction>
void copy_part(const Step& step, Address origin, std::int64_t position, std::int64_t length, Address packed) {
  if (step.body == nullptr) return copy_block<direction>(origin + position, packed, length);
  if (is_grid(step)) return copy_leaf<direction>(step.body->steps().front(), origin, position, length, packed);
  const std::int64_t end = position + length;
  const Block* first = seek(step.body->blocks(), position);
  const Block* last = seek(step.body->blocks(), end - 1);
  const std::int64_t skipped = position - first->position;
  const std::int64_t head = std::min(length, first->length - skipped);
  copy_block<direction>(origin + first->offset + skipped, packed, head);
  if (first == last) return;
  copy_listed<direction>(*step.body, first + 1, last, origin, packed + head);
  copy_block<direction>(origin + last->offset, packed + (last->position - position), end - last->position);
}

template <Direction direction>
void copy_repetitions(const Step& step, Address origin, std::int64_t count, Address packed) {
  if (step.body == nullptr) return copy_strided<direction>(origin, step.stride, packed, step.size, count);
  if (is_grid(step)) return copy_grid<direction>(step.body->steps().front(), origin, step.stride, packed, count);
  copy_records<direction>(*step.body, origin, step.stride, packed, count);
}

// A range of a leaf: the end of one repetition, whole ones, and the start of another.
template <Direction direction>
void copy_leaf(const Step& step, Address base, std::int64_t position, std::int64_t length, Address packed) {
  Address origin = base + step.offset;
  if (step.is_block()) return copy_block<direction>(origin + position, packed, length);
  if (length == step.total_size()) return copy_repetitions<direction>(step, origin, step.count, packed);

  origin += step.stride * (position / step.size);
  if (const std::int64_t skipped = position % step.size; skipped != 0) {
    const std::int64_t head = std::min(length, step.size - skipped);
    copy_part<direction>(step, origin, skipped, head, packed);
    origin += step.stride;
    packed += head;
    length -= head;
  }
  const std::int64_t whole = length / step.size;
  const std::int64_t tail = length % step.size;
  if (whole != 0) copy_repetitions<direction>(step, origin, whole, packed);
  if (tail != 0) copy_part<direction>(step, origin + step.stride * whole, 0, tail, packed + (length - tail));
}

// Where a walk stands in one nested step.
struct Frame {
  const Step* loop;
  std::int64_t repetition;
  Address origin;
  const Step* current;

  // Stands on the inner step that holds the byte at `position`, and makes `position` relative to that.
  static Frame enter(const Step& loop, Address base, std::int64_t& position) {
    const std::int64_t repetition = position < loop.size ? 0 : position / loop.size;
    position -= repetition * loop.size;
    const Step* current = seek(loop.body->steps(), position);
    position -= current->position;
    return {&loop, repetition, base + loop.offset + loop.stride * repetition, current};
  }

  // False after the last step of the last repetition.
  bool advance() {
    const std::vector<Step>& steps = loop->body->steps();
    if (current++ != &steps.back()) return true;
    current = steps.data();
    origin += loop->stride;
    return ++repetition < loop->count;
  }
};

template <Direction direction>
[[gnu::noinline]] void copy_nested(const Step& step, Address base, std::int64_t position, std::int64_t length,
                                   Address packed) {
  std::array<Frame, 48> usual_stack;
  std::vector<Frame> deep_stack;
  if (step.body->depth() > usual_stack.size()) deep_stack.resize(step.body->depth());
  Frame* frame = deep_stack.empty() ? usual_stack.data() : deep_stack.data();

  *frame = Frame::enter(step, base, position);
  while (true) {
    for (; !is_leaf(*frame->current); ++frame) frame[1] = Frame::enter(*frame->current, frame->origin, position);
    const std::int64_t copied = std::min(length, frame->current->total_size() - position);
    copy_leaf<direction>(*frame->current, frame->origin, position, copied, packed);
    if (copied == length) return;
    position = 0;
    length -= copied;
    packed += copied;
    while (!frame->advance()) --frame;
  }
}

template <Direction direction>
void copy_step(const Step& step, Address base, std::int64_t position, std::int64_t length, Address packed) {
  if (!is_leaf(step)) return copy_nested<direction>(step, base, position, length, packed);
  copy_leaf<direction>(step, base, position, length, packed);
}

}  // namespace

template <Direction direction>
void transfer(const Program& program, Address base, Offset extent, std::int64_t position, std::int64_t length,
              Address packed) {
  if (length == 0) return;
  const std::int64_t end = position + length;
  if (end <= program.size()) return copy_step<direction>(program.root, base, position, length, packed);
  copy_step<direction>(program.covering(end, extent), base, position, length, packed);
}

template void transfer<Direction::pack>(const Program&, Address, Offset, std::int64_t, std::int64_t, Address);
template void transfer<Direction::unpack>(const Program&, Address, Offset, std::int64_t, std::int64_t, Address);

}  // namespace weft::datatype
