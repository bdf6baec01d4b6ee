#include "pgas/blocks.hpp"

#include <cstdlib>

#include "upcxx/detail/blocks.hpp"

namespace weft::pgas {
namespace {

// A block is aligned within a larger one from malloc, whose address lies just before it. aligned_alloc would leave a
// splinter beside each, and get slower the more there are.
void*& origin_of(void* block) { return static_cast<void**>(block)[-1]; }

void keep_at_most(int count) {
  void** link = &upcxx::detail::spare_blocks;
  for (; *link && count > 0; --count) link = static_cast<void**>(*link);
  while (*link) std::free(origin_of(std::exchange(*link, *static_cast<void**>(*link))));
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
  auto* const origin = static_cast<char*>(std::malloc(block_size + block_alignment));
  if (!origin) fatal("upcxx: out of memory");
  void* const block = origin + (block_alignment - reinterpret_cast<std::uintptr_t>(origin) % block_alignment);
  weft::pgas::origin_of(block) = origin;
  return block;
}

}  // namespace upcxx::detail
