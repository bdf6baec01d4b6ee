#include "heap.hpp"

#include <malloc.h>

#include <algorithm>

simulator::Heap* simulator::current_heap = nullptr;

namespace {

void* count(void* block, int sign = 1) {
  if (simulator::Heap* const heap = simulator::current_heap) {
    heap->size += sign * static_cast<std::int64_t>(malloc_usable_size(block));
    heap->peak = std::max(heap->peak, heap->size);
  }
  return block;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

void* malloc(std::size_t size) noexcept { return count(__libc_malloc(size)); }
void* calloc(std::size_t number, std::size_t size) noexcept { return count(__libc_calloc(number, size)); }
void* realloc(void* block, std::size_t size) noexcept { return count(__libc_realloc(count(block, -1), size)); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return count(__libc_memalign(alignment, size));
}
void free(void* block) noexcept { __libc_free(count(block, -1)); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
