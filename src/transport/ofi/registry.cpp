#include "transport/ofi/registry.hpp"

#include <cassert>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "memory/gpu/context.hpp"

namespace weft::transport::ofi {
namespace {

// A card has room for some thousands of registrations, which a node's ranks share.
constexpr std::size_t most_idle_entries = 1024;
constexpr std::uint64_t remote_access = FI_REMOTE_READ | FI_REMOTE_WRITE;

memory::MappingWatch::Range range_of(const Region& region) {
  const auto begin = reinterpret_cast<std::uintptr_t>(region.first);
  return {begin, begin + region.length};
}

std::int64_t host_bytes_of(const Region& region) { return region.is_on_gpu() ? 0 : region.length; }

// A provider's own cache may keep these. It checks GPU memory by itself.
bool is_allowed_in_cache(const Registry::Entry& entry) {
  return entry.life == Registry::Entry::Life::stable ||
         (entry.life == Registry::Entry::Life::of_gpu && !entry.region.is_on_gpu());
}

}  // namespace

void MemoryFacts::add_stable(const Region& block) {
  const std::lock_guard lock(mutex_);
  stable_[block.first] = block.length;
}

std::optional<Region> MemoryFacts::remove_stable(std::byte* first) {
  const std::lock_guard lock(mutex_);
  const auto block = stable_.extract(first);
  return block ? std::optional(Region{first, block.mapped()}) : std::nullopt;
}

std::optional<Region> MemoryFacts::stable_block_around(const Region& region) {
  const std::lock_guard lock(mutex_);
  const auto after = stable_.upper_bound(region.first);
  if (after == stable_.begin()) return std::nullopt;
  const Region block{std::prev(after)->first, std::prev(after)->second};
  return range_of(region).end <= range_of(block).end ? std::optional(block) : std::nullopt;
}

memory::MappingWatch* MemoryFacts::watch() {
  std::call_once(has_tried_watch_, [this] {
    if (settings::registration_cache.enabled()) watch_ = memory::MappingWatch::open();
  });
  return watch_.get();
}

Registry::Registry(Domain& domain, Selection& selection, MemoryFacts& facts)
    : domain_(domain),
      selection_(selection),
      facts_(facts),
      usual_access_(FI_SEND | FI_RECV | (selection.info().caps & FI_RMA ? FI_READ | FI_WRITE | FI_REMOTE_READ : 0)) {}

Registry::Entry* Registry::acquire(const Region& region, std::uint64_t access) {
  using enum Entry::Life;
  assert(region.length > 0);
  if (entries_of_gpus_ > 0 || region.allocation.context) drop_other_allocations(region);
  if (region.allocation.context) return acquire_of_gpu(region, access);
  const bool is_needed = domain_.needs_local_registration() || (access & remote_access);
  if (!is_needed && selection_.traits().cache_use != CacheUse::needed) return &unregistered_;
  if (Entry* const hit = find(region, access)) return hit;

  const std::optional<Region> block = facts_.stable_block_around(region);
  if (Entry* const entry = block ? try_add(stable_part_for(region, *block), access | usual_access_, stable) : nullptr)
    return entry;
  if (selection_.provider_cache().may_be_stale()) return nullptr;
  if (!is_needed) return &unregistered_;
  // Peers may write to the program's own memory only while its window exists.
  if (!block && !(access & FI_REMOTE_WRITE) && can_watch(region))
    if (Entry* const entry = try_add(region, access | usual_access_, watched)) return entry;
  return try_add(region, access, one_use);
}

// The caller has just asked the driver for the allocation, so a hit is of that one. A card may see only a part of a
// GPU's memory at a time.
Registry::Entry* Registry::acquire_of_gpu(const Region& region, std::uint64_t access) {
  if (Entry* const hit = find(region, access)) return hit;
  if (selection_.provider_cache().may_be_stale() && !region.is_on_gpu()) return nullptr;
  const std::pair<const void*, std::uint64_t> name{region.allocation.context, region.allocation.id};
  if (std::ranges::find(refused_, name) != refused_.end()) return nullptr;
  drop_freed();
  const Region whole{region.allocation.first, region.allocation.length, region.allocation};
  for (const Region& part : {stable_part_for(region, whole), region})
    if (Entry* const entry = try_add(part, access | usual_access_, Entry::Life::of_gpu)) return entry;
  if (region.is_on_gpu()) refused_.push_front(name);
  if (refused_.size() > 64) refused_.pop_back();
  return nullptr;
}

void Registry::drop_other_allocations(const Region& region) {
  const Range range = range_of(region);
  for (auto next = first_overlapping(range); next != cached_.end() && next->first < range.end;) {
    const Region& old = next++->second->region;
    if (old.allocation.id != region.allocation.id || old.allocation.context != region.allocation.context)
      uncache(range_of(old));
  }
}

void Registry::drop_freed() {
  for (auto next = cached_.begin(); entries_of_gpus_ > 0 && next != cached_.end();) {
    const Region& old = next++->second->region;
    if (old.allocation.context && !old.allocation.context->has(old.first, old.allocation.id)) uncache(range_of(old));
  }
}

// Registering allocates the pages and holds up the device, so a huge block is registered only as far as it is used.
// Parts that overlap are joined, or they would displace each other for ever.
Region Registry::stable_part_for(const Region& region, const Region& block) const {
  constexpr std::uintptr_t step = std::uintptr_t{64} << 20;
  const Range wanted = range_of(region), whole = range_of(block);
  Range part{wanted.begin - (wanted.begin - whole.begin) % step, wanted.end + (whole.begin - wanted.end) % step};
  if (const auto first = first_overlapping(part); first != cached_.end() && first->first < part.end) {
    part.begin = std::min(part.begin, first->first);
    part.end = std::max(part.end, range_of(std::prev(cached_.lower_bound(part.end))->second->region).end);
  }
  part = {std::max(part.begin, whole.begin), std::min(part.end, whole.end)};
  return block.part(static_cast<std::int64_t>(part.begin - whole.begin),
                    static_cast<std::int64_t>(part.end - part.begin));
}

// Or else the first that lies after the range.
Registry::Cache::const_iterator Registry::first_overlapping(Range range) const {
  const auto after = cached_.upper_bound(range.begin);
  return after != cached_.begin() && range_of(std::prev(after)->second->region).end > range.begin ? std::prev(after)
                                                                                                  : after;
}

bool Registry::would_keep(const Region& region) { return facts_.stable_block_around(region) || can_watch(region); }

// The log is read first, so that the end of earlier memory at these addresses does not end the new registration.
bool Registry::can_watch(const Region& region) {
  watch_ = facts_.watch();
  if (!watch_ || !watch_->watch(range_of(region))) return false;
  drop_unmapped();
  return true;
}

Registry::Entry* Registry::find(const Region& region, std::uint64_t access) {
  const Range wanted = range_of(region);
  const auto look_up = [&]() -> Entry* {
    const auto after = cached_.upper_bound(wanted.begin);
    Entry* const entry = after == cached_.begin() ? nullptr : std::prev(after)->second;
    return entry && range_of(entry->region).end >= wanted.end && (entry->access & access) == access ? entry : nullptr;
  };
  drop_unmapped();
  Entry* entry = look_up();
  if (entry && entry->life == Entry::Life::watched) {
    if (!watch_->confirm(wanted)) return nullptr;
    read_changes();
    entry = look_up();
  }
  if (entry && entry->users++ == 0) used_.splice(used_.end(), idle_, entry->place);
  return entry;
}

Registry::Entry* Registry::try_add(const Region& region, std::uint64_t access, Entry::Life life) {
  const bool is_kept = life != Entry::Life::one_use;
  if (host_bytes_of(region) > selection_.pinning_budget()) return nullptr;
  if (is_kept) uncache(range_of(region));
  if (!make_room_for(host_bytes_of(region))) return nullptr;
  for (;;) {
    try {
      Entry& entry = add(region, access, life);
      entry.is_cached = is_kept;
      if (is_kept) cached_[range_of(region).begin] = &entry;
      return &entry;
    } catch (const Error& error) {
      // The provider, or another library, may have pinned more than was allowed for.
      if (error.error_class() != ErrorClass::no_mem || idle_.empty()) return nullptr;
      while (!idle_.empty()) evict_one();
    }
  }
}

Registry::Entry& Registry::add(const Region& region, std::uint64_t access, Entry::Life life) {
  Entry& entry = used_.emplace_back(Entry{region, access, life});
  entry.place = std::prev(used_.end());
  pinned_ += host_bytes_of(region);
  entries_of_gpus_ += life == Entry::Life::of_gpu;
  const fi_hmem_iface kind = !region.is_on_gpu()                                                     ? FI_HMEM_SYSTEM
                             : region.allocation.context->driver.vendor == memory::gpu::Vendor::cuda ? FI_HMEM_CUDA
                                                                                                     : FI_HMEM_ROCR;
  if (is_allowed_in_cache(entry)) selection_.provider_cache().allow(region.first, region.length);
  try {
    entry.handle = domain_.register_memory(region.first, region.length, access, kind, region.allocation.ordinal);
  } catch (const Error&) {
    close(entry);
    throw;
  }
  return entry;
}

Registry::Entry& Registry::pin(const Region& region, std::uint64_t access) {
  const bool is_wanted = domain_.needs_local_registration() || selection_.traits().cache_use == CacheUse::needed;
  if (!is_wanted) return unregistered_;
  if (!make_room_for(region.length))
    fail(ErrorClass::no_mem, "too much memory is locked for {} more bytes", region.length);
  return add(region, access, Entry::Life::stable);
}

void Registry::release(Entry& entry) {
  if (&entry == &unregistered_) return;
  assert(entry.users > 0);
  if (--entry.users > 0) return;
  if (!entry.is_cached) return close(entry);
  idle_.splice(idle_.end(), used_, entry.place);
  if (idle_.size() > most_idle_entries) evict_one();
}

RemoteRegion Registry::remote(const Entry& entry, const std::byte* first) const {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  return {fi_mr_key(entry.handle.get()),
          domain_.takes_virtual_addresses() ? address : address - range_of(entry.region).begin};
}

bool Registry::make_room_for(std::int64_t length) {
  while (pinned_ > selection_.pinning_budget() - length)
    if (!evict_one()) return false;
  return true;
}

bool Registry::evict_one() {
  if (idle_.empty()) return false;
  uncache(range_of(idle_.front().region));
  return true;
}

void Registry::drop(const Region& block) { uncache(range_of(block)); }

void Registry::read_changes() {
  watch_->read_changes(cursor_, [this](Range changed) { uncache(changed); });
}

// An entry that is in use is closed by its last user.
void Registry::uncache(Range range) {
  auto next = first_overlapping(range);
  while (next != cached_.end() && next->first < range.end) {
    Entry& entry = *next->second;
    next = cached_.erase(next);
    entry.is_cached = false;
    if (entry.users > 0) continue;
    used_.splice(used_.end(), idle_, entry.place);
    close(entry);
  }
}

// Of an entry in `used_`.
void Registry::close(Entry& entry) {
  assert(!entry.is_cached);
  entry.handle.reset();
  if (is_allowed_in_cache(entry)) selection_.provider_cache().forbid(entry.region.first, entry.region.length);
  pinned_ -= host_bytes_of(entry.region);
  entries_of_gpus_ -= entry.life == Entry::Life::of_gpu;
  used_.erase(entry.place);
}

void Registry::close_all() {
  uncache({0, UINTPTR_MAX});
  while (!used_.empty()) close(used_.front());
  assert(pinned_ == 0 && idle_.empty());
}

}  // namespace weft::transport::ofi
