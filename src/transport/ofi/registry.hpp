// The one owner of a domain's registrations.
//
// Memory whose life Weft controls is stable: a block is registered once, and never checked. Other memory stays
// registered only if a MappingWatch can vouch for its pages at each use, or a GPU's driver for its allocation. All else
// is registered for one use.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "memory/mapping_watch.hpp"
#include "transport/ofi/domain.hpp"
#include "transport/ofi/selection.hpp"
#include "transport/region.hpp"

namespace weft::transport::ofi {

// What all of a process's registries know of its memory. Safe for threads.
class MemoryFacts {
 public:
  // Blocks do not overlap. `remove_stable` returns the one that starts there, if any.
  void add_stable(const Region& block);
  std::optional<Region> remove_stable(std::byte* first);
  std::optional<Region> stable_block_around(const Region& region);

  // It is started at the first call. Null if there can be none.
  memory::MappingWatch* watch();

 private:
  std::mutex mutex_;
  std::map<std::byte*, std::int64_t> stable_;
  std::once_flag has_tried_watch_;
  std::unique_ptr<memory::MappingWatch> watch_;
};

// Not safe for threads.
class Registry {
 public:
  struct Entry {
    enum class Life { one_use, watched, stable, of_gpu };

    void* descriptor() const { return handle ? fi_mr_desc(handle.get()) : nullptr; }

    Region region;
    std::uint64_t access;
    Life life;
    Owned<fid_mr> handle;  // null if the provider needs no registration
    int users = 1;
    bool is_cached = false;
    std::list<Entry>::iterator place;
  };

  Registry(Domain& domain, Selection& selection, MemoryFacts& facts);
  ~Registry() { close_all(); }

  // `access` is in libfabric's flags. Null if the memory cannot be registered now.
  Entry* acquire(const Region& region, std::uint64_t access);
  void release(Entry& entry);
  // For the transport's own buffers, until `close_all`. Fails if it is refused.
  Entry& pin(const Region& region, std::uint64_t access);

  bool would_keep(const Region& region);
  RemoteRegion remote(const Entry& entry, const std::byte* first) const;

  // Before a stable block is freed.
  void drop(const Region& block);
  // Unpins the pages that the program has unmapped.
  void drop_unmapped() {
    if (watch_ && watch_->has_changes(cursor_)) read_changes();
  }
  // Lets go of the GPU memory that the program has freed. It asks the driver for each.
  void drop_freed();
  void close_all();

 private:
  using Range = memory::MappingWatch::Range;
  using Cache = std::map<std::uintptr_t, Entry*>;

  Region stable_part_for(const Region& region, const Region& block) const;
  Cache::const_iterator first_overlapping(Range range) const;
  bool make_room_for(std::int64_t length);
  bool can_watch(const Region& region);
  Entry* acquire_of_gpu(const Region& region, std::uint64_t access);
  void drop_other_allocations(const Region& region);
  Entry* find(const Region& region, std::uint64_t access);
  Entry* try_add(const Region& region, std::uint64_t access, Entry::Life life);
  Entry& add(const Region& region, std::uint64_t access, Entry::Life life);
  bool evict_one();
  void uncache(Range range);
  void close(Entry& entry);
  void read_changes();

  Domain& domain_;
  Selection& selection_;
  MemoryFacts& facts_;
  const std::uint64_t usual_access_;
  memory::MappingWatch* watch_ = nullptr;
  memory::MappingWatch::Cursor cursor_ = 0;

  std::list<Entry> used_, idle_;  // the idle ones are all cached, the least recently used first
  Cache cached_;                  // by their starts. No two overlap.
  Entry unregistered_{};
  std::int64_t pinned_ = 0;  // of host memory
  std::size_t entries_of_gpus_ = 0;
  std::list<std::pair<const void*, std::uint64_t>> refused_;  // the context and id of the last such GPU allocations
};

}  // namespace weft::transport::ofi
