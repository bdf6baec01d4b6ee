#include "pgas/heap.hpp"

#include "base/cgroup.hpp"
#include "base/units.hpp"
#include "collective/collectives.hpp"
#include "pgas/runtime.hpp"

namespace weft::pgas {
namespace {

constexpr std::uint64_t first_chunk_size = 16 * MiB;
// Pages are allocated by the granule. The headroom is looked at between steps, since the neighbours allocate too.
constexpr std::uint64_t granule = 256 * KiB, step_size = 32 * MiB, kept_free = 128 * MiB;
// Registering allocates the pages, so only the blocks that other nodes touch are registered.
constexpr std::uint64_t block_size = 64 * MiB;
// The pages of smaller allocations stay for the next, while they come to no more than this and twice what is in use.
constexpr std::uint64_t least_discarded = 32 * MiB;

bool has_room_for(std::uint64_t size) {
  constexpr double page_tables = 1.01;
  return static_cast<double>(size) * page_tables + kept_free <= memory_headroom();
}

}  // namespace

Heap::Heap(collective::Team& neighbours)
    : arena(neighbours.engine().node().arena()),
      engine_(neighbours.engine()),
      self_(neighbours.engine().self()),
      node_size_(neighbours.engine().node().size()) {
  memory::Offset list = neighbours.rank() == 0 ? arena.allocate_zeroed(sizeof list) : 0;
  neighbours.run([&](collective::Call call) { return collective::broadcast(call, datatype::Buffer::of(list), 0); });
  newest_chunk_ = arena.at<std::atomic<memory::Offset>>(list);
  exposure.find_key = [this](std::uintptr_t address) { return key_for(address); };
}

// The spare granules align the chunk, and keep the address past its end in the same segment.
void Heap::grow(std::uint64_t least) {
  const std::uint64_t size = std::max({least + -least % granule, reserved_, first_chunk_size});
  const memory::Offset block = arena.reserve(size + 2 * granule), start = block + -block % granule;
  arena.at(start);  // fails now if address space is short
  const memory::Offset entry = arena.allocate(sizeof(Chunk));
  Chunk& chunk = *new (arena.at(entry)) Chunk{*newest_chunk_, start, size, self_};
  while (!newest_chunk_->compare_exchange_weak(chunk.older, entry)) {
  }
  exposure.attach(datatype::displace(nullptr, start), size);
  ranges_.add(start, size);
  reserved_ += size;
}

bool Heap::populate(memory::Offset start, std::uint64_t size) {
  const std::uint64_t end = (start + size + granule - 1) / granule;
  for (std::uint64_t first = start / granule, last = first; first < end; first = last = std::max(last, first + 1)) {
    while (last < end && (last - first) * granule < step_size && !populated_.contains(last) && !pinned_.contains(last))
      ++last;
    if ((unchecked_ += (last - first) * granule) >= step_size && !has_room_for(std::exchange(unchecked_, 0))) {
      unchecked_ = step_size;
      return false;
    }
    arena.populate(first * granule, (last - first) * granule);
    for (std::uint64_t number = first; number < last; ++number) populated_.insert(number);
  }
  return true;
}

std::optional<memory::Offset> Heap::allocate(std::uint64_t size, std::uint64_t alignment) {
  if (alignment > memory::Arena::alignment)
    fail(ErrorClass::arg, "the alignment is {} but may be at most {}", alignment, memory::Arena::alignment);
  if (size >= least_discarded && !has_room_for(size)) return std::nullopt;
  if (size >= KiB && std::has_single_bit(alignment)) alignment = std::max(alignment, memory::cache_line);
  const std::lock_guard lock(mutex_);
  std::optional<memory::Offset> start = ranges_.take(size, alignment);
  try {
    if (!start) {
      grow(size + alignment);
      start = ranges_.take(size, alignment);
    }
    if (populate(*start, size)) return start;
  } catch (const Error&) {
    // The system has refused, which the program hears of as a lack of memory.
  }
  if (start) give_back(*start);
  return std::nullopt;
}

std::uint64_t Heap::size_of(memory::Offset start) {
  const std::lock_guard lock(mutex_);
  return ranges_.size_of(start);
}

void Heap::free(memory::Offset start) {
  const std::lock_guard lock(mutex_);
  give_back(start);
}

void Heap::give_back(memory::Offset start) {
  const std::uint64_t size = ranges_.give_back(start);
  const std::uint64_t most_kept = size >= least_discarded ? 0 : (2 * ranges_.used() + least_discarded) / granule;
  if (populated_.size() <= most_kept) return;
  const auto [low, high] = ranges_.free_range_at(start);
  const std::uint64_t first = (low + granule - 1) / granule;
  // From the top, a run of granules at a time.
  for (auto end = populated_.lower_bound(high / granule); populated_.size() > most_kept;) {
    std::uint64_t bottom = 0, count = 0;
    while (populated_.size() > most_kept && end != populated_.begin()) {
      const std::uint64_t below = *std::prev(end);
      if (below < first || (count > 0 && below + 1 != bottom)) break;
      populated_.erase(std::prev(end));
      bottom = below;
      ++count;
    }
    if (count == 0) break;
    arena.discard(bottom * granule, count * granule);
  }
}

std::optional<Heap::Chunk> Heap::chunk_with(const void* address) {
  const std::lock_guard lock(mutex_);
  const memory::Offset newest = *newest_chunk_, known = std::exchange(newest_known_, newest);
  for (memory::Offset entry = newest; entry != known; entry = arena.at<Chunk>(entry)->older)
    known_chunks_.emplace(arena.at(arena.at<Chunk>(entry)->start), *arena.at<Chunk>(entry));
  const auto after = known_chunks_.upper_bound(static_cast<const std::byte*>(address));
  if (after == known_chunks_.begin()) return std::nullopt;
  const auto& [first, chunk] = *std::prev(after);
  return address <= first + chunk.size ? std::optional(chunk) : std::nullopt;
}

remote::Key Heap::key_for(memory::Offset address) {
  if (!exposure.contains(address, address + 1, true)) return {};
  const Chunk chunk = *chunk_with(arena.at(address));
  const memory::Offset start = address - (address - chunk.start) % block_size;
  const std::lock_guard lock(mutex_);
  auto block = blocks_.find(start);
  if (block == blocks_.end())
    block =
        blocks_.emplace(start, try_to_register(start, std::min(block_size, chunk.start + chunk.size - start))).first;
  return block->second.key;
}

Heap::Block Heap::try_to_register(memory::Offset start, std::uint64_t size) {
  Block block{{start, start + size}};
  if (!has_room_for(size)) return block;
  const transport::Region region{arena.at(start), static_cast<std::int64_t>(size)};
  engine_.transports().add_stable_memory(region);
  block.lease = engine_.open_lane(remote::service_context).register_for_rma(region);
  if (!block.lease) {
    engine_.transports().remove_stable_memory(region.first);
    return block;
  }
  arena.populate(start, size);
  block.key.is_registered = true;
  block.key.region = block.lease->remote;
  for (std::uint64_t number = start / granule; number < (start + size) / granule; ++number) {
    populated_.erase(number);
    pinned_.insert(number);
  }
  return block;
}

void Heap::register_blocks_of(const datatype::Buffer& buffer) {
  const std::optional<Chunk> chunk = chunk_with(buffer.base);
  if (!chunk || chunk->owner != self_) return;
  const memory::Offset first = chunk->start + (buffer.base - arena.at(chunk->start));
  const memory::Offset end = std::min<memory::Offset>(first + buffer.size, chunk->start + chunk->size);
  for (memory::Offset address = first; address < end;) address = key_for(address).high;
}

std::uint64_t Heap::size() {
  const std::lock_guard lock(mutex_);
  if (fair_share_ == 0) fair_share_ = static_cast<std::uint64_t>(std::min(memory_headroom(), 0x1p46) / node_size_);
  return std::max(reserved_, fair_share_);
}

std::uint64_t Heap::used() {
  const std::lock_guard lock(mutex_);
  return ranges_.used();
}

namespace {

memory::Offset own_address(upcxx::detail::place start) {
  if (start.owner == 0) fail(ErrorClass::arg, "the pointer is not into the shared heap");
  if (start.owner != upcxx::detail::job.rank_me + 1)
    fail(ErrorClass::arg, "the memory is rank {}'s, and only its owner may free it", start.owner - 1);
  return start.address;
}

}  // namespace
}  // namespace weft::pgas

namespace upcxx {

using namespace weft::pgas;

std::int64_t shared_segment_size() noexcept {
  return guard("shared_segment_size", [](Runtime& runtime) { return runtime.heap.size(); });
}

std::int64_t shared_segment_used() noexcept {
  return guard("shared_segment_used", [](Runtime& runtime) { return runtime.heap.used(); });
}

namespace detail {

place allocate_shared(std::size_t size, std::size_t alignment) noexcept {
  return guard("allocate", [&](Runtime& runtime) {
    const auto start = runtime.heap.allocate(size, alignment);
    return start ? place{*start, job.rank_me + 1, 0} : place{};
  });
}

std::size_t size_of_allocation(place start, const char* call) noexcept {
  return guard(call, [&](Runtime& runtime) { return runtime.heap.size_of(own_address(start)); });
}

void deallocate_shared(place start, const char* call) noexcept {
  // Objects with static storage free their parts after upcxx::finalize, when the heap matters no longer.
  if (!initialized() && job.rank_n > 0) return;
  guard(call, [&](Runtime& runtime) { runtime.heap.free(own_address(start)); });
}

place find_shared(const void* address) noexcept {
  return guard("try_global_ptr", [&](Runtime& runtime) {
    const auto chunk = runtime.heap.chunk_with(address);
    if (!chunk) return place{};
    return place{chunk->start + (static_cast<const std::byte*>(address) - runtime.heap.arena.at(chunk->start)),
                 chunk->owner + 1, 0};
  });
}

void* map_shared(std::uint64_t address) noexcept {
  return guard("global_ptr::local", [&](Runtime& runtime) {
    check_place(place{address, job.rank_me + 1, 0});
    void* const pointer = runtime.heap.arena.at(address);
    __atomic_store_n(&job.displacements[std::bit_width(address) - 1],
                     reinterpret_cast<std::uintptr_t>(pointer) - address, __ATOMIC_RELAXED);
    return pointer;
  });
}

void check_shared(place start, std::size_t size, const char* call) noexcept {
  guard(call, [&](Runtime& runtime) {
    check_place(start);
    if (start.device != 0 || !local_team_contains(start.owner - 1)) return;
    const auto chunk = runtime.heap.chunk_with(runtime.heap.arena.at(start.address));
    if (!chunk || chunk->owner != start.owner - 1 || size > chunk->start + chunk->size - start.address)
      fail_outside_heap(start.owner - 1);
  });
}

}  // namespace detail
}  // namespace upcxx
