#include "io/block_writer.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/units.hpp"

namespace weft::io {
namespace {

// A page that is written through a mapping costs a fault, which is about as much as two writes.
constexpr std::int64_t longest_stride = 1 * KiB;
constexpr std::size_t fewest_blocks = 32, most_blocks = 16 * IOV_MAX;

}  // namespace

void BlockWriter::add(std::int64_t offset, std::int64_t length, const std::byte* bytes) {
  const bool follows = blocks_.empty() || (offset >= blocks_.back().end() && blocks_.size() < most_blocks &&
                                           offset - blocks_.back().offset <= 4 * longest_stride);
  if (!follows || length > longest_stride) finish();
  if (length > longest_stride) return storage_.write(offset, length, bytes);
  blocks_.push_back({offset, length, std::ssize(packed_)});
  packed_.insert(packed_.end(), bytes, bytes + length);
}

void BlockWriter::finish() {
  const bool is_dense = blocks_.size() >= fewest_blocks &&
                        blocks_.back().end() - blocks_.front().offset <= std::ssize(blocks_) * longest_stride;
  // Whatever stopped the copy, these writes name it.
  for (std::size_t next = is_dense ? copy_into_mapping() : 0; next < blocks_.size(); ++next) write(blocks_[next]);
  blocks_.clear();
  packed_.clear();
}

std::size_t BlockWriter::copy_into_mapping() {
  const std::int64_t begin = blocks_.front().offset;
  const Storage::Mapping mapping = storage_.map(begin, blocks_.back().end() - begin);
  if (!mapping) return 0;
  // A mapping cannot lengthen a file, and ftruncate could cut off what another process has just written.
  write(blocks_.back());

  std::array<iovec, IOV_MAX> places;
  for (std::size_t first = 0; first < blocks_.size(); first += places.size()) {
    const std::size_t count = std::min(places.size(), blocks_.size() - first);
    iovec source{&packed_[blocks_[first].position], 0};
    for (std::size_t index = 0; index < count; ++index) {
      const Block& block = blocks_[first + index];
      places[index] = {mapping.get() + (block.offset - begin), static_cast<std::size_t>(block.length)};
      source.iov_len += block.length;
    }
    if (process_vm_readv(getpid(), places.data(), count, &source, 1, 0) != static_cast<ssize_t>(source.iov_len))
      return first;
  }
  return blocks_.size();
}

}  // namespace weft::io
