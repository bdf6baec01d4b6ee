#include "memory/arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/cgroup.hpp"
#include "base/error.hpp"

namespace weft::memory {
namespace {

constexpr std::size_t size_limit = std::size_t{1} << 45;
// Asking the kernel for too much gets a process killed, so the headroom is checked whenever this much has been added.
constexpr std::size_t checked_growth = std::size_t{16} << 20;

// Sizes are rounded up to whole cache lines and three significant bits, which wastes less than a quarter.
struct SizeClass {
  explicit SizeClass(std::size_t wanted) {
    if (wanted >= size_limit) fail(ErrorClass::no_mem, "cannot allocate {} bytes of shared memory", wanted);
    const std::size_t last_line = (std::max<std::size_t>(wanted, 1) - 1) / cache_line;
    const int shift = std::max(0, static_cast<int>(std::bit_width(last_line)) - 3);
    index = 4 * shift + static_cast<int>(last_line >> shift);
    size = (((last_line >> shift) + 1) << shift) * cache_line;
  }

  int index;
  std::size_t size;
};

// A free list's head is a block's line number and, above it, a count of changes that exposes a stale read.
constexpr std::uint64_t one_change = std::uint64_t{1} << 40;

Offset first_block(std::uint64_t head) { return head % one_change * cache_line; }
std::uint64_t changed(std::uint64_t head, Offset block) {
  return head - head % one_change + one_change + block / cache_line % one_change;
}

// A memfd counts as a file, and one that grows too large gets a signal.
void check_file_size(Offset end) {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur)
    fail(ErrorClass::no_mem, "cannot have {} bytes of shared memory, which count as a file{}", end,
         limit_behind(EFBIG));
}

}  // namespace

struct alignas(cache_line) Arena::Header {
  std::atomic<Offset> end;
  Offset root;
  std::array<FreeList, 4 * offset_bits> free_lists, released_lists;
};

Descriptor Arena::create(std::size_t root_size) {
  check_file_size(sizeof(Header));
  Descriptor file(memfd_create("weft", MFD_CLOEXEC));
  if (file.number() < 0 || ftruncate(file.number(), sizeof(Header)) != 0) fail_with_errno("make shared memory");
  Arena arena(std::move(file));
  arena.header_->end = sizeof(Header);
  arena.header_->root = arena.allocate(root_size);
  return std::move(arena.file_);
}

Arena::Arena(Descriptor file) : file_(std::move(file)), header_(at<Header>(0)) {}

Arena::~Arena() {
  for (int segment = 0; segment < std::ssize(segments_); ++segment)
    if (segments_[segment]) munmap(segments_[segment], segment_start(segment + 1) - segment_start(segment));
}

Offset Arena::root() const { return header_->root; }

std::byte* Arena::map(int segment) {
  const std::size_t size = segment_start(segment + 1) - segment_start(segment);
  const auto checked = [size](void* address) {
    if (address == MAP_FAILED) fail_with_errno(text("map {} MiB of shared memory", size >> 20));
    return static_cast<std::byte*>(address);
  };
  std::byte* const room = checked(mmap(nullptr, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::size_t gap = -reinterpret_cast<std::uintptr_t>(room) % alignment;
  munmap(room, gap);
  munmap(room + gap + size, alignment - gap);
  std::byte* const mapped = checked(
      mmap(room + gap, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_.number(), segment_start(segment)));
  std::byte* earlier = nullptr;
  if (segments_[segment].compare_exchange_strong(earlier, mapped)) return mapped;
  munmap(mapped, size);
  return earlier;
}

Offset Arena::allocate(std::size_t size) {
  const Offset block = pop(header_->free_lists[SizeClass(size).index]);
  return block ? block : allocate_new(SizeClass(size).size);
}

Offset Arena::allocate_zeroed(std::size_t size) {
  const Offset block = pop(header_->free_lists[SizeClass(size).index]);
  if (!block) return allocate_new(SizeClass(size).size);
  std::memset(at(block), 0, size);
  return block;
}

Offset Arena::allocate_new(std::size_t size) {
  if (header_->end % checked_growth + size >= checked_growth &&
      memory_headroom() < static_cast<double>(size + 2 * checked_growth))
    fail(ErrorClass::no_mem, "cannot allocate {} bytes of shared memory: too little memory is left", size);
  const Offset block = extend(size);
  populate(block, size);
  return block;
}

void Arena::free(Offset block, std::size_t size) { push(header_->free_lists[SizeClass(size).index], block); }

Offset Arena::reserve(std::size_t size) {
  const SizeClass rounded(size);
  const Offset block = pop(header_->released_lists[rounded.index]);
  return block ? block : extend(rounded.size);
}

void Arena::populate(Offset first, std::size_t size) {
  if (size > 0 && TEMP_FAILURE_RETRY(fallocate(file_.number(), 0, first, size)) != 0)
    fail_with_errno(text("allocate {} bytes of shared memory", size));
}

void Arena::discard(Offset first, std::size_t size) {
  fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first, size);
}

// The first line stays, to hold the list's link.
void Arena::release(Offset block, std::size_t size) {
  discard(block + cache_line, size - cache_line);
  push(header_->released_lists[SizeClass(size).index], block);
}

Offset Arena::pop(FreeList& list) {
  for (std::uint64_t head = list; const Offset block = first_block(head);)
    if (list.compare_exchange_weak(head, changed(head, at<std::atomic<Offset>>(block)->load()))) return block;
  return 0;
}

void Arena::push(FreeList& list, Offset block) {
  std::uint64_t head = list;
  do {
    at<std::atomic<Offset>>(block)->store(first_block(head), std::memory_order_relaxed);
  } while (!list.compare_exchange_weak(head, changed(head, block)));
}

Offset Arena::extend(std::size_t size) {
  Offset end = header_->end, block = 0;
  do {
    // A block lies within one segment.
    block = end + -end % line_pair;
    while (segment_of(block) != segment_of(block + size - 1)) block = segment_start(segment_of(block) + 1);
    if ((block + size) >> offset_bits) fail(ErrorClass::no_mem, "cannot allocate {} bytes of shared memory", size);
    check_file_size(block + size);
    // If address space is short this fails now, and later blocks are not doomed to the same segment.
    at(block);
  } while (!header_->end.compare_exchange_weak(end, block + size));
  return block;
}

}  // namespace weft::memory
