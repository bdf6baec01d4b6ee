// One aligned word is updated by an atomic instruction. Anything else takes a lock and uses the vector kernels, which
// is many times faster than an instruction for each element. The two exclude each other as in Dekker's algorithm: an
// atomic update announces itself and then looks at the lock, and the lock's holder waits for those that are announced.
#include "remote/accumulate.hpp"

#include <algorithm>

#include "base/lock.hpp"

namespace weft::remote {
namespace {

template <class Word>
Word update_word(const Accumulate& accumulate, std::atomic_ref<Word> word, const Buffer& operand) {
  if (accumulate.kind == Accumulate::Kind::read) return word.load();
  Word value, old;
  operand.pack(0, sizeof value, reinterpret_cast<std::byte*>(&value));
  if (accumulate.kind == Accumulate::Kind::replace) return word.exchange(value);
  if (accumulate.kind == Accumulate::Kind::compare_and_swap) {
    operand.pack(sizeof value, sizeof old, reinterpret_cast<std::byte*>(&old));
    word.compare_exchange_strong(old, value);
    return old;
  }
  if (accumulate.reduction == datatype::Reduction::sum && accumulate.representation <= datatype::Representation::uint64)
    return word.fetch_add(value);
  const datatype::ReductionKernel kernel = datatype::find_kernel(accumulate.reduction, accumulate.representation);
  old = word.load(std::memory_order_relaxed);
  for (Word result;;) {
    kernel(reinterpret_cast<std::byte*>(&old), reinterpret_cast<std::byte*>(&value),
           reinterpret_cast<std::byte*>(&result), 1);
    if (word.compare_exchange_weak(old, result)) return old;
  }
}

template <class Word>
bool try_atomic(transport::shm::Node& node, Control& control, const Accumulate& accumulate, std::byte* address,
                const Buffer& operand, const Buffer& before) {
  if (reinterpret_cast<std::uintptr_t>(address) % sizeof(Word) != 0) return false;
  std::atomic<int>& underway = node.local_rank(node.self()).updates_underway;
  ++underway;
  if (!control.has_had_atomics) control.has_had_atomics = true;
  const bool is_free = !control.bulk_turn.is_taken();
  const Word old = is_free ? update_word(accumulate, std::atomic_ref(*reinterpret_cast<Word*>(address)), operand) : 0;
  underway.fetch_sub(1, std::memory_order_release);
  if (is_free && before.size > 0) before.unpack(0, sizeof old, reinterpret_cast<const std::byte*>(&old));
  return is_free;
}

void combine(const Accumulate& accumulate, std::byte* values, const std::byte* operand, std::int64_t length) {
  if (accumulate.kind == Accumulate::Kind::reduce)
    datatype::find_kernel(accumulate.reduction, accumulate.representation)(values, operand, values,
                                                                           length / accumulate.element_size);
  else if (accumulate.kind == Accumulate::Kind::replace || std::memcmp(values, operand + length, length) == 0)
    std::memcpy(values, operand, length);
}

[[gnu::noinline]] void apply_in_bulk(transport::shm::Node& node, Control& control, const Accumulate& accumulate,
                                     const Buffer& target, std::int64_t position, std::int64_t length,
                                     const Buffer& operand, const Buffer& before) {
  // Each call to a GPU takes microseconds, so its blocks are large.
  constexpr std::int64_t host_block = 8192, gpu_block = 1 << 20;
  alignas(memory::cache_line) std::array<std::byte, 2 * host_block> on_stack;
  const bool is_large = length > host_block && (target.device() || operand.device() || before.device());
  const std::int64_t block =
      (is_large ? std::min(length, gpu_block) : host_block) / accumulate.element_size * accumulate.element_size;
  std::vector<std::byte> on_heap(is_large ? 2 * block : 0);
  std::byte *const packed_target = is_large ? on_heap.data() : on_stack.data(), *const packed_operand =
                                                                                    packed_target + block;
  const transport::shm::Turn::Hold turn(control.bulk_turn, node);
  for (int local_rank = 0; control.has_had_atomics && local_rank < node.size(); ++local_rank)
    node.wait_for_zero(local_rank, &transport::shm::LocalRank::updates_underway);
  for (std::int64_t done = 0; done < length; done += block) {
    const std::int64_t part = std::min(block, length - done);
    std::byte* const values = target.is_contiguous() ? target.base + position + done : packed_target;
    if (!target.is_contiguous()) target.pack(position + done, part, values);
    if (before.size > 0) before.unpack(done, part, values);
    if (accumulate.kind == Accumulate::Kind::read) continue;
    if (!operand.is_contiguous()) operand.pack(done, accumulate.operand_size(part), packed_operand);
    combine(accumulate, values, operand.is_contiguous() ? operand.base + done : packed_operand, part);
    if (!target.is_contiguous()) target.unpack(position + done, part, values);
  }
}

}  // namespace

void apply(transport::shm::Node& node, Control& control, const Accumulate& accumulate, const Buffer& target,
           std::int64_t position, std::int64_t length, const Buffer& operand, const Buffer& before) {
  if (length == accumulate.element_size && target.is_contiguous()) {
    std::byte* const address = target.base + position;
    if ((length == 8 && try_atomic<std::uint64_t>(node, control, accumulate, address, operand, before)) ||
        (length == 4 && try_atomic<std::uint32_t>(node, control, accumulate, address, operand, before)) ||
        (length == 2 && try_atomic<std::uint16_t>(node, control, accumulate, address, operand, before)) ||
        (length == 1 && try_atomic<std::uint8_t>(node, control, accumulate, address, operand, before)))
      return;
  }
  apply_in_bulk(node, control, accumulate, target, position, length, operand, before);
}

[[gnu::flatten]] bool try_fetch_add(transport::shm::Node& node, Control& control, std::byte* target, std::int64_t size,
                                    const std::byte* operand, std::byte* before) {
  const Accumulate sum{Accumulate::Kind::reduce, 0, datatype::Reduction::sum, datatype::Representation::uint64};
  const Buffer from = Buffer::contiguous(operand, size), to = Buffer::contiguous(before, size);
  return (size == 8 && try_atomic<std::uint64_t>(node, control, sum, target, from, to)) ||
         (size == 4 && try_atomic<std::uint32_t>(node, control, sum, target, from, to));
}

void apply_to_word(const Accumulate& accumulate, std::byte* word, const Buffer& operand, const Buffer& before) {
  const auto apply_as = [&]<class Word>(Word* typed) {
    const Word old = update_word(accumulate, std::atomic_ref(*typed), operand);
    if (before.size > 0) std::memcpy(before.base, &old, sizeof old);
  };
  accumulate.element_size == 8 ? apply_as(reinterpret_cast<std::uint64_t*>(word))
                               : apply_as(reinterpret_cast<std::uint32_t*>(word));
}

}  // namespace weft::remote
