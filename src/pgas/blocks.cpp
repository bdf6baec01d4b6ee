// The slow paths of upcxx/detail/blocks.hpp.
#include <cstdlib>

#include "upcxx/detail/blocks.hpp"

namespace upcxx::detail {
namespace {

constexpr std::size_t most_spare_blocks = 4096;

// A thread's list has no room until this is made, and none after the thread has ended it.
struct PoolKeeper {
  PoolKeeper() { spare_blocks.room = most_spare_blocks; }
  ~PoolKeeper() {
    while (spare_blocks.top) std::free(take_block());
    spare_blocks.room = 0;
  }
};

}  // namespace

__thread block_pool spare_blocks;

void* new_block() noexcept {
  void* const block = std::aligned_alloc(block_alignment, block_size);
  if (!block) fatal("upcxx: out of memory");
  return block;
}

void drop_block(void* block) noexcept {
  thread_local const PoolKeeper keeper;
  std::free(block);
}

}  // namespace upcxx::detail
