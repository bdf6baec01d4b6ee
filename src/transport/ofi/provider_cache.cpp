#include "transport/ofi/provider_cache.hpp"

#include <rdma/fi_ext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <mutex>
#include <set>

namespace weft::transport::ofi {
namespace {

class AllowedRanges {
 public:
  void insert(const void* first, std::size_t length) {
    const Range range = pages_of(first, length);
    const std::lock_guard lock(mutex_);
    ranges_.insert(range);
    longest_ = std::max(longest_, range.second - range.first);
  }

  void erase(const void* first, std::size_t length) {
    const std::lock_guard lock(mutex_);
    const auto found = ranges_.find(pages_of(first, length));
    assert(found != ranges_.end());
    if (found != ranges_.end()) ranges_.erase(found);
  }

  bool covers(const void* first, std::size_t length) const {
    const auto [begin, end] = pages_of(first, length);
    const std::lock_guard lock(mutex_);
    for (auto range = std::reverse_iterator(ranges_.upper_bound({begin, UINTPTR_MAX}));
         range != ranges_.rend() && end - range->first <= longest_; ++range)
      if (end <= range->second) return true;
    return false;
  }

  // Cards pin whole pages, and a page stays while any byte of it is Weft's.
  using Range = std::pair<std::uintptr_t, std::uintptr_t>;
  static Range pages_of(const void* first, std::size_t length) {
    const std::uintptr_t begin = reinterpret_cast<std::uintptr_t>(first), page = getpagesize();
    return {begin / page * page, (begin + length + page - 1) / page * page};
  }

 private:
  mutable std::mutex mutex_;
  std::multiset<Range> ranges_;
  std::uintptr_t longest_ = 0;
};

struct Monitor {
  fid_mem_monitor face{};
  AllowedRanges allowed;
  std::atomic<bool> is_imported = false, may_start = false, is_running = false;
};

// libfabric takes one for the whole process, and may call it until the process ends.
Monitor& the_monitor() {
  static Monitor& monitor = *new Monitor;
  return monitor;
}

// A provider whose monitor does not start goes without a cache.
int start_monitor(fid_mem_monitor*) {
  Monitor& monitor = the_monitor();
  monitor.is_running = monitor.may_start.load();
  return monitor.is_running ? 0 : -FI_ENOSYS;
}

// A range that is refused is pinned for one operation, and not kept.
int subscribe_range(fid_mem_monitor*, const void* first, std::size_t length) {
  return the_monitor().allowed.covers(first, length) ? 0 : -FI_EACCES;
}

// Fails if another user of libfabric has imported a monitor, or has a cache open.
bool import_monitor(const Library& library) {
  static fi_ops_mem_monitor calls{.size = sizeof calls,
                                  .start = start_monitor,
                                  .stop = [](fid_mem_monitor*) { the_monitor().is_running = false; },
                                  .subscribe = subscribe_range,
                                  .unsubscribe = [](fid_mem_monitor*, const void*, std::size_t) {},
                                  .valid = [](fid_mem_monitor*, const void*, std::size_t) { return true; }};
  fid_mem_monitor& face = the_monitor().face;
  face.fid.fclass = FI_CLASS_MEM_MONITOR;
  face.export_ops = &calls;
  fid* const cache = library.open_registration_cache();
  if (!cache) return false;
  const int result = fi_import_fid(cache, &face.fid, 0);
  fi_close(cache);
  return result == 0;
}

}  // namespace

ProviderCache::~ProviderCache() {
  Monitor& monitor = the_monitor();
  if (!monitor.is_running && monitor.is_imported.exchange(false)) fi_close(&monitor.face.fid);
}

void ProviderCache::prepare_for(const Traits& traits) {
  may_be_stale_ = false;
  if (traits.cache_use == CacheUse::none) return;
  Monitor& monitor = the_monitor();
  monitor.may_start = traits.cache_use == CacheUse::needed;
  if (!monitor.is_imported) monitor.is_imported = import_monitor(library_);
  may_be_stale_ = !monitor.is_imported && (library_.takes_monitors() || library_.may_have_started_before());
}

void ProviderCache::allow(const void* first, std::size_t length) { the_monitor().allowed.insert(first, length); }

// libfabric subscribes and notifies under one lock. So an entry that was subscribed before the range went is in the
// cache when the notice comes, and a later one is refused.
void ProviderCache::forbid(const void* first, std::size_t length) {
  Monitor& monitor = the_monitor();
  monitor.allowed.erase(first, length);
  const auto [begin, end] = AllowedRanges::pages_of(first, length);
  if (monitor.is_running) monitor.face.import_ops->notify(&monitor.face, reinterpret_cast<void*>(begin), end - begin);
}

}  // namespace weft::transport::ofi
