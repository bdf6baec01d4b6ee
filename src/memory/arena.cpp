#include "memory/arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "base/cgroup.hpp"
#include "base/error.hpp"
#include "base/memory_file.hpp"
#include "memory/free_map.hpp"
#include "memory/numa.hpp"
#include "memory/robust_mutex.hpp"

namespace weft::memory {
namespace {

static_assert(FreeMap::unit == line_pair);

constexpr std::size_t size_limit = std::size_t{1} << 44;
// Asking the kernel for too much gets a process killed, so the headroom is checked whenever this much has been added.
constexpr std::size_t checked_growth = std::size_t{16} << 20;

std::size_t in_units(std::size_t size) {
  if (size >= size_limit) fail(ErrorClass::no_mem, "cannot allocate {} bytes of shared memory", size);
  return std::max(size + -size % FreeMap::unit, FreeMap::unit);
}

void check_headroom(std::size_t size) {
  if (memory_headroom() < static_cast<double>(size + 2 * checked_growth))
    fail(ErrorClass::no_mem, "cannot allocate {} bytes of shared memory: too little memory is left", size);
}

void resize_file(const Descriptor& file, Offset end) {
  if (try_resize(file, end)) return;
  if (errno != EFBIG) fail_with_errno("make shared memory");
  fail(ErrorClass::no_mem, "cannot have {} bytes of shared memory, which count as a file{}", end, limit_behind(EFBIG));
}

// The parts of pages at its ends are zeroed.
bool punch_hole(const Descriptor& file, Offset first, std::size_t size) {
  return TEMP_FAILURE_RETRY(fallocate(file.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first, size)) == 0;
}

std::byte* checked_mapping(void* address, std::size_t size) {
  if (address == MAP_FAILED) fail_with_errno(text("map {} MiB of shared memory", size >> 20));
  return static_cast<std::byte*>(address);
}

std::size_t system_page() { return sysconf(_SC_PAGESIZE); }

}  // namespace

struct alignas(line_pair) Arena::Header {
  RobustMutex mutex;
  Offset root = 0, file_size = 0;
  bool can_discard = false;  // Where a sandbox cannot, freed pages stay for later blocks.
  // These are written under the mutex, and may be read without it.
  alignas(line_pair) std::atomic<std::uint32_t> open = 0;  // a bit for each segment that has records
  std::atomic<std::uint64_t> live = 0;
  std::atomic<std::uint64_t> ever_populated = 0;
};

// The arena's records, locked. A segment starts with room for the header, which only the first one uses, and then has
// its FreeMap. Segments that are not open hold no block and no memory.
//
// A rank that dies in here leaves at worst one range partly taken, which is lost, and summaries that are out of date.
// Pages are allocated and idle ones discarded outside the lock, while their range is taken.
class Arena::Ledger {
 public:
  explicit Ledger(Arena& arena) : arena_(arena), header_(*arena.header_), lock_(header_.mutex) {
    if ((arena_.mapped_ & ~header_.open) || header_.mutex.needs_repair) catch_up();
  }

  Taken take(std::size_t size) {
    for (int segment = 0; segment < segment_count; ++segment) {
      if (size > segment_size(segment) - records_size(segment)) continue;
      if (!is_open(segment)) open(segment, size);
      const std::optional<std::uint64_t> start = map_of(segment).first_fit(size);
      if (!start) continue;
      const Offset block = segment_start(segment) + *start;
      extend_file(block + size);
      return {block, take(block, size)};
    }
    fail(ErrorClass::no_mem, "cannot allocate {} bytes of shared memory", size);
  }

  void give_back(Offset block, std::size_t size, bool is_discarded) {
    const int segment = segment_of(block);
    assert(is_open(segment) && block >= segment_start(segment) + records_size(segment));
    map_of(segment).give_back({block - segment_start(segment), size}, is_discarded);
    header_.live.store(header_.live - size, std::memory_order_relaxed);
    if (header_.can_discard && is_empty(segment)) close_spare_segments();
  }

  std::uint64_t idle() {
    std::uint64_t sum = 0;
    for (int segment = last_open(); segment >= 0; --segment) sum += is_open(segment) ? map_of(segment).idle() : 0;
    return sum;
  }

  // The highest idle pages are the last that a first fit would use again. There must be some.
  BlockCache::Block take_idle(std::uint64_t most) {
    int segment = last_open();
    while (!is_open(segment) || map_of(segment).idle() == 0) --segment;
    const FreeMap::Range range = map_of(segment).last_idle(most);
    take(segment_start(segment) + range.start, range.size);
    return {segment_start(segment) + range.start, range.size};
  }

 private:
  static std::size_t records_size(int segment) {
    const std::size_t size = sizeof(Header) + FreeMap::size_for(segment_size(segment));
    return size + -size % FreeMap::page;
  }

  bool is_open(int segment) const { return header_.open >> segment & 1; }
  int last_open() const { return static_cast<int>(std::bit_width(header_.open.load())) - 1; }
  bool is_empty(int segment) { return !is_open(segment) || map_of(segment).taken() == records_size(segment); }

  FreeMap map_of(int segment) {
    if (!arena_.records_[segment]) map_records(segment);
    return {arena_.records_[segment].get() + sizeof(Header), segment_size(segment)};
  }

  // They have a mapping of their own, since the rest of the segment may be of no use to this rank.
  void map_records(int segment) {
    const std::size_t size = records_size(segment);
    void* const address =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, arena_.file_.number(), segment_start(segment));
    arena_.records_[segment] = Mapping(checked_mapping(address, size), {size});
    arena_.mapped_ |= 1U << segment;
  }

  // No thread can be using a closed segment, and none can get a block in it while this one has the lock.
  void catch_up() {
    for (int segment = 1; segment < segment_count; ++segment)
      if (!is_open(segment)) arena_.unmap_segment(segment);
    if (!header_.mutex.needs_repair) return;
    std::uint64_t live = 0;
    for (int segment = 0; segment < segment_count; ++segment) {
      if (!is_open(segment)) continue;
      map_of(segment).rebuild();
      live += map_of(segment).taken() - records_size(segment);
    }
    header_.live = live;
    header_.mutex.needs_repair = false;
  }

  std::size_t take(Offset block, std::size_t size) {
    const int segment = segment_of(block);
    const std::size_t fresh = map_of(segment).take({block - segment_start(segment), size});
    header_.live.store(header_.live + size, std::memory_order_relaxed);
    return fresh;
  }

  void extend_file(Offset end) {
    if (end <= header_.file_size) return;
    end += -end % FreeMap::page;
    resize_file(arena_.file_, end);
    header_.file_size = end;
  }

  void open(int segment, std::size_t first_block_size) {
    const std::size_t size = records_size(segment);
    if (size >= checked_growth) check_headroom(size);
    extend_file(segment_start(segment) + size + first_block_size);
    FreeMap map = map_of(segment);
    // A rank may have died while it closed the segment.
    if (segment > 0) arena_.discard(segment_start(segment), segment_size(segment));
    arena_.populate(segment_start(segment), size);
    map.rebuild();
    map.take({0, size});
    header_.open |= 1U << segment;
  }

  // An empty segment stays if the one below it is in use, or a loop at the border would open and close it each time.
  void close_spare_segments() {
    for (int segment = last_open(); segment > 0; --segment) {
      if (!is_open(segment) || !is_empty(segment) || !is_empty(segment - 1)) continue;
      header_.open &= ~(1U << segment);
      arena_.discard(segment_start(segment), segment_size(segment));
      arena_.unmap_segment(segment);
    }
  }

  Arena& arena_;
  Header& header_;
  const std::lock_guard<RobustMutex> lock_;
};

Descriptor Arena::create(std::size_t root_size) {
  Descriptor file = make_memory_file("weft");
  resize_file(file, sizeof(Header));
  Arena arena(std::move(file));
  const bool can_discard = punch_hole(arena.file_, 0, sizeof(Header));
  new (arena.header_) Header;
  arena.header_->can_discard = can_discard;
  arena.header_->root = arena.allocate_zeroed(root_size);
  return std::move(arena.file_);
}

Arena::Arena(Descriptor file) : file_(std::move(file)), header_(at<Header>(0)) {}

// The cached blocks stay taken, since this may be a forked child's copy of the cache.
Arena::~Arena() {
  for (int segment = 0; segment < segment_count; ++segment) unmap_segment(segment);
}

Offset Arena::root() const { return header_->root; }

void Arena::Unmap::operator()(std::byte* first) const {
  const std::size_t before = reinterpret_cast<std::uintptr_t>(first) % system_page();
  munmap(first - before, before + size);
}

Arena::Mapping Arena::map(Offset first, std::size_t size) {
  const std::size_t before = first % system_page(), length = before + size + -(before + size) % system_page();
  const Offset start = first - before;
  std::byte* const room =
      checked_mapping(mmap(nullptr, length + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
  const std::size_t gap = (start - reinterpret_cast<std::uintptr_t>(room)) % alignment;
  munmap(room, gap);
  munmap(room + gap + length, alignment - gap);
  void* const mapped = mmap(room + gap, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_.number(), start);
  if (mapped == MAP_FAILED) munmap(room + gap, length);
  return {checked_mapping(mapped, size) + before, {size}};
}

std::byte* Arena::map_segment(int segment) {
  Mapping mapping = map(segment_start(segment), segment_size(segment));
  std::byte* earlier = nullptr;
  if (!segments_[segment].compare_exchange_strong(earlier, mapping.get())) return earlier;
  mapped_ |= 1U << segment;
  return mapping.release();
}

void Arena::unmap_segment(int segment) {
  if (!(mapped_ >> segment & 1)) return;
  mapped_ &= ~(1U << segment);
  records_[segment].reset();
  if (std::byte* const base = segments_[segment].exchange(nullptr)) munmap(base, segment_size(segment));
}

void Arena::unmap_unused() {
  if (mapped_ & ~header_->open) Ledger{*this};
}

template <class Step>
void Arena::or_release(Offset block, std::size_t size, Step step) try {
  step();
} catch (const Error&) {
  release(block, size);
  throw;
}

Arena::Taken Arena::allocate_pages(std::size_t size) {
  size = in_units(size);
  if (const Offset block = size <= BlockCache::largest ? cache_.take(size) : 0) return {block, 0};
  if (size >= checked_growth) check_headroom(size);
  const Taken taken = Ledger(*this).take(size);
  or_release(taken.block, size, [&] {
    at(taken.block);  // fails now if address space is short
    if (taken.fresh < size) bring_near(taken.block, size);
    if (taken.fresh == 0) return;
    const std::uint64_t earlier = header_->ever_populated.fetch_add(taken.fresh);
    if (size < checked_growth && earlier % checked_growth + taken.fresh >= checked_growth) check_headroom(size);
    populate(taken.block, size);
  });
  return taken;
}

// A page lies near the rank that first allocated it, which for a block that is used again may be far from this one.
void Arena::bring_near(Offset block, std::size_t size) {
  const Offset first = block + -block % FreeMap::page, end = (block + size) / FreeMap::page * FreeMap::page;
  if (first >= end || !header_->can_discard || !(is_far(at(first)) || is_far(at(end - 1)))) return;
  discard(first, end - first);
  populate(first, end - first);
}

Offset Arena::allocate(std::size_t size) { return allocate_pages(size).block; }

Offset Arena::allocate_zeroed(std::size_t size) {
  const auto [block, fresh] = allocate_pages(size);
  const std::size_t pages = (block % FreeMap::page + in_units(size) + FreeMap::page - 1) / FreeMap::page;
  if (fresh < pages * FreeMap::page) std::memset(at(block), 0, size);
  return block;
}

void Arena::free(Offset block, std::size_t size) {
  size = in_units(size);
  if (size > BlockCache::largest) return give_back(block, size, false);
  // A cached block far above what is live would keep a large segment open, and so might those cached before it.
  const bool is_cached = block < segment_size(0) + 4 * header_->live.load(std::memory_order_relaxed);
  if (!is_cached) give_back(block, size, false);
  const BlockCache::Block evicted = is_cached ? cache_.put({block, size}) : cache_.evict();
  if (evicted.offset) give_back(evicted.offset, evicted.size, false);
}

Offset Arena::reserve_unmapped(std::size_t size) {
  size = in_units(size);
  const Offset block = Ledger(*this).take(size).block;
  discard(block, size);
  // Its first and last pages count as backed for the neighbours that share them.
  or_release(block, size, [&] {
    if (!header_->can_discard) std::memset(map(block, size).get(), 0, size);
    populate(block, 1);
    populate(block + size - 1, 1);
  });
  return block;
}

Offset Arena::reserve(std::size_t size) {
  const Offset block = reserve_unmapped(size);
  or_release(block, size, [&] { at(block); });
  return block;
}

void Arena::populate(Offset first, std::size_t size) {
  if (size > 0 && TEMP_FAILURE_RETRY(fallocate(file_.number(), 0, first, size)) != 0)
    fail_with_errno(text("allocate {} bytes of shared memory", size));
}

void Arena::discard(Offset first, std::size_t size) { punch_hole(file_, first, size); }

void Arena::release(Offset block, std::size_t size) {
  size = in_units(size);
  discard(block, size);
  give_back(block, size, header_->can_discard);
}

// Too many idle pages are cut to half of what is allowed, so that a steady loop does it at most once.
void Arena::give_back(Offset block, std::size_t size, bool is_discarded) try {
  BlockCache::Block range{block, size};
  for (bool is_trimming = false;; is_trimming = true) {
    {
      Ledger ledger(*this);
      ledger.give_back(range.offset, range.size, is_discarded || is_trimming);
      const std::uint64_t idle = ledger.idle(), allowed = kept_idle + header_->live / 2;
      if (idle <= (is_trimming ? allowed / 2 : allowed) || !header_->can_discard) return;
      range = ledger.take_idle(idle - allowed / 2);
    }
    discard(range.offset, range.size);
  }
} catch (const Error&) {
  // There is no address space even for a segment's records. Destructors free blocks, so this one just stays taken.
}

}  // namespace weft::memory
