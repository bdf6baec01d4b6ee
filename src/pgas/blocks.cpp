#include "pgas/blocks.hpp"

#include <cstdlib>

#include "upcxx/detail/blocks.hpp"

namespace weft::pgas {
namespace {

void keep_at_most(int count) {
  void** link = &upcxx::detail::spare_blocks;
  for (; *link && count > 0; --count) link = static_cast<void**>(*link);
  while (*link) std::free(std::exchange(*link, *static_cast<void**>(*link)));
}

void free_blocks_with_thread() {
  thread_local const struct Keeper {
    ~Keeper() { keep_at_most(0); }
  } keeper;
}

}  // namespace

void trim_spare_blocks() {
  free_blocks_with_thread();
  keep_at_most(1024);
}

}  // namespace weft::pgas

namespace upcxx::detail {

__thread void* spare_blocks;

void* new_block() noexcept {
  weft::pgas::free_blocks_with_thread();
  void* const block = std::aligned_alloc(block_alignment, block_size);
  if (!block) fatal("upcxx: out of memory");
  return block;
}

}  // namespace upcxx::detail
