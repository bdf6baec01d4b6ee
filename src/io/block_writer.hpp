// Writes many blocks of a file, and no byte between them.
//
// No system call scatters into a file, and writing the gaps back could undo another process's write. So short blocks
// that lie close together are copied into a mapping of the file, where its file system allows. The kernel does the
// copying: a full disk is then an error, where a store would raise SIGBUS.
#pragma once

#include <vector>

#include "io/storage.hpp"

namespace weft::io {

class BlockWriter {
 public:
  explicit BlockWriter(Storage& storage) : storage_(storage) {}

  // A block may be held back until `finish`.
  void add(std::int64_t offset, std::int64_t length, const std::byte* bytes);
  void finish();

 private:
  struct Block {
    std::int64_t offset, length, position;  // in the file, and in `packed_`

    std::int64_t end() const { return offset + length; }
  };

  void write(const Block& block) { storage_.write(block.offset, block.length, &packed_[block.position]); }
  // Returns how many of the first blocks are in the file.
  std::size_t copy_into_mapping();

  Storage& storage_;
  std::vector<Block> blocks_;  // in ascending order
  std::vector<std::byte> packed_;
};

}  // namespace weft::io
