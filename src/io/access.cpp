#include "io/access.hpp"

#include <algorithm>

#include "io/block_writer.hpp"

namespace weft::io {

std::byte* FileAccess::stage(std::int64_t length) {
  if (is_in_place()) return memory.base + done_;
  std::byte* bytes = staging_.reserve(length);
  if (!is_read()) converter ? converter->produce(bytes, length) : memory.pack(done_, length, bytes);
  return bytes;
}

void FileAccess::advance(std::int64_t length) {
  if (is_read() && !is_in_place() && length > 0)
    converter ? converter->consume(staging_.data(), length) : memory.unpack(done_, length, staging_.data());
  done_ += length;
  position += length;
  remaining -= length;
}

void FileAccess::cut_short() {
  remaining = 0;
  if (converter) converter->cut_short();
}

// Gaps are read along with short blocks, but never written: without a lock that could undo another process's write.
void FileAccess::step_alone(Storage& storage, const Plan& plan, std::int64_t most) {
  std::int64_t length = std::min({remaining, most, is_in_place() ? most : plan.window_size}), span = 0;
  if (is_read() && view->blocks_in(length) > 1 && view->mean_block() < plan.call_cost &&
      view->ascends(position, length)) {
    const std::int64_t offset = view->offset_of(position);
    length = view->length_before(offset + plan.window_size, position, length);
    span = view->offset_of(position + length - 1) + 1 - offset;
  }
  const bool reads_gaps = span > length && span / plan.call_cost < view->blocks_in(length);
  const std::int64_t moved = reads_gaps ? read_through_gaps(storage, length, span) : move_blocks(storage, length);
  advance(moved);
  if (moved < length) cut_short();
}

std::int64_t FileAccess::move_blocks(Storage& storage, std::int64_t length) {
  struct {
    Storage& storage;
    std::byte* bytes;
    BlockWriter writer{storage};
    std::int64_t moved = 0;
    bool has_ended = false;
  } state{storage, stage(length)};
  view->for_each_row(position, length, [this, &state](const Row& row) {
    for (std::int64_t block = 0; block < row.count && !state.has_ended; ++block) {
      const std::int64_t offset = row.offset + block * row.stride;
      std::int64_t count = row.length;
      if (is_read())
        count = state.storage.read(offset, count, state.bytes + state.moved);
      else
        state.writer.add(offset, count, state.bytes + state.moved);
      state.moved += count;
      state.has_ended = count < row.length;
    }
  });
  state.writer.finish();
  return state.moved;
}

std::int64_t FileAccess::read_through_gaps(const Storage& storage, std::int64_t length, std::int64_t span) {
  const std::int64_t offset = view->offset_of(position);
  const std::int64_t found = storage.read(offset, span, image_.reserve(span));
  length = view->length_before(offset + found, position, length);
  view->extract(image_.data(), offset, position, length, stage(length));
  return length;
}

}  // namespace weft::io
