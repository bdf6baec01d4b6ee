#include "memory/gpu/sharing.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/signals.hpp"

namespace weft::memory::gpu {
namespace {

// Returns whether there was such an entry.
template <class Entry, class Condition>
bool move_to_front(std::list<Entry>& entries, Condition condition) {
  const auto found = std::ranges::find_if(entries, condition);
  if (found != entries.end()) entries.splice(entries.begin(), entries, found);
  return found != entries.end();
}

// A driver frees its state in exit handlers, and Weft may outlive those. So the tidier, which alone calls a
// driver while no operation is under way, stops at a handler of its own. That runs first, being registered later.
std::mutex exit_mutex;
bool is_exiting = false;

void keep_out_at_exit() {
  static const pid_t owner = getpid();
  std::atexit([] {
    // A forked child has none of the threads, and may find the mutex locked.
    if (getpid() != owner) return;
    const std::lock_guard lock(exit_mutex);
    is_exiting = true;
  });
}

}  // namespace

bool Sharing::share(Arena& arena, const std::byte* first, std::int64_t length, Shared& shared) {
  const auto allocation = context_.driver.find(first);
  if (!allocation || allocation->is_managed || !context_.tells_apart(*allocation)) return false;
  if (!words_) {
    words_offset_ = arena.allocate_zeroed(most_listed * sizeof(Word));
    words_ = arena.at<Word>(words_offset_);
  }
  if (!move_to_front(listed_, [&](const Listed& listed) { return listed.id == allocation->id; }))
    list(allocation->id, first);
  const Listed& listed = listed_.front();
  const std::int64_t offset = first - listed.base;
  if (!listed.handle || offset < 0 || std::cmp_greater(offset + length, listed.size)) return false;
  shared = {*listed.handle, context_.driver.vendor, words_offset_ + listed.word * sizeof(Word), listed.id, offset};
  return true;
}

void Sharing::strike_off_freed() {
  std::erase_if(listed_, [&](const Listed& listed) {
    const bool is_gone = !context_.has(listed.base, listed.id);
    if (is_gone) words_[listed.word] = 0;
    return is_gone;
  });
}

void Sharing::drop_stale() {
  std::erase_if(mapped_, [&](const Mapped& mapped) {
    const bool is_stale = mapped.is_stale();
    if (is_stale) unmap(mapped);
    return is_stale;
  });
}

void Sharing::start_tidying() {
  if (tidier_.joinable()) return;
  keep_out_at_exit();
  stop_ = {};
  tidier_ = start_thread([this, stop = stop_.get_future()] {
    while (stop.wait_for(std::chrono::milliseconds(250)) == std::future_status::timeout) {
      const auto lock = context_.lock();
      const std::lock_guard before_exit(exit_mutex);
      if (is_exiting) return;
      strike_off_freed();
      if (std::ranges::none_of(mapped_, &Mapped::is_stale) || !context_.is_alive()) continue;
      // Waiting here would keep every other thread out of the context.
      const Context::Use use(context_, Context::Order::as_posted);
      for (Mapped& mapped : mapped_)
        if (mapped.is_stale() && !mapped.last_use) mapped.last_use = std::make_shared<Milestone>(context_);
      std::erase_if(mapped_, [&](const Mapped& mapped) {
        const bool is_unused = mapped.last_use && mapped.last_use->is_reached();
        if (is_unused) unmap_unused(mapped);
        return is_unused;
      });
    }
  });
}

void Sharing::stop_tidying() {
  if (!tidier_.joinable()) return;
  stop_.set_value();
  tidier_.join();
}

void Sharing::list(std::uint64_t id, const std::byte* first) {
  Driver& driver = context_.driver;
  strike_off_freed();
  start_tidying();
  if (listed_.size() == most_listed) {
    words_[listed_.back().word] = 0;
    listed_.pop_back();
  }
  Listed listed{.id = id, .word = static_cast<std::size_t>(std::find(words_, words_ + most_listed, 0) - words_)};
  IpcHandle handle{};
  if (driver.succeeds(driver.common.find_range(&listed.base, &listed.size, first)) &&
      driver.succeeds(driver.common.export_memory(&handle, listed.base)))
    listed.handle = handle;
  words_[listed.word] = id;
  listed_.push_front(listed);
}

// Stale mappings go first, since a driver will not map an allocation that overlaps one in its owner's addresses.
const std::byte* Sharing::open(Arena& arena, const Shared& shared) {
  Driver& driver = context_.driver;
  if (shared.vendor != driver.vendor) return nullptr;
  drop_stale();
  start_tidying();
  const Word* const listing = arena.at<Word>(shared.listing);
  if (!move_to_front(mapped_, [&](const Mapped& old) { return old.listing == listing && old.id == shared.id; })) {
    if (mapped_.size() == most_mapped) {
      unmap(mapped_.back());
      mapped_.pop_back();
    }
    std::byte* base = nullptr;
    const bool is_open = driver.succeeds(driver.common.open_memory(&base, shared.handle, lazy_peer_access)) ||
                         (driver.vendor == Vendor::hip &&
                          driver.succeeds(driver.common.open_memory(&base, shared.handle, old_hip_lazy_peer_access)));
    mapped_.push_front({listing, shared.id, is_open ? base : nullptr});
  }
  return mapped_.front().base ? mapped_.front().base + shared.offset : nullptr;
}

void Sharing::unmap(const Mapped& mapped) {
  // A copy from it may still be under way.
  if (mapped.base) context_.wait();
  unmap_unused(mapped);
}

void Sharing::unmap_unused(const Mapped& mapped) const {
  if (mapped.base) context_.driver.succeeds(context_.driver.common.close_memory(mapped.base));
}

void Sharing::withdraw() {
  stop_tidying();
  for (const Listed& listed : listed_) words_[listed.word] = 0;
  listed_.clear();
}

void Sharing::close() {
  for (const Mapped& mapped : mapped_) unmap(mapped);
  mapped_.clear();
  words_ = nullptr;
}

}  // namespace weft::memory::gpu
