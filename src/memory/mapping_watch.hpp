// Tells whether memory still has the pages that it had, so that a registration of it can be used again.
//
// It needs no hooks, and so sees raw system calls too. The kernel reports every unmapping, move or discard of a watched
// mapping to a userfaultfd, and holds the calling thread until the report is read. No page fault is ever handled.
//
// Another thread may map the freed addresses anew before the report is read. So a report is not waited for: `confirm`
// asks the kernel at the moment of use, and the kernel refuses to answer from before an address is freed until its
// report has been read. The reader is marked busy from before that read until the report is in the log. So when
// `confirm` has succeeded, the log has every change that was made before the call.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "base/descriptor.hpp"

namespace weft::memory {

// Safe for threads.
class MappingWatch {
 public:
  struct Range {
    std::uintptr_t begin, end;
  };
  // A place in the log of changes.
  using Cursor = std::uint64_t;

  // Null if the kernel is older than Linux 5.18, or denies userfaultfd.
  static std::unique_ptr<MappingWatch> open();
  ~MappingWatch();

  // Returns whether all later changes to the range will be logged. That is so only for private, anonymous memory: a
  // file's pages can be replaced by another process.
  bool watch(Range range);
  // For a watched range whose pages are in memory, and of which the log has told nothing. If it succeeds, the log
  // is complete up to the call.
  bool confirm(Range range) const;

  bool has_changes(Cursor cursor) const { return logged_.load(std::memory_order_relaxed) != cursor; }
  // Shows the changes from `cursor` on, and advances it. If some were overwritten, it shows the whole address space.
  void read_changes(Cursor& cursor, const std::function<void(Range)>& visit) const;

 private:
  struct Change {
    std::atomic<std::uintptr_t> begin, end;
  };
  struct Mapping {
    std::uintptr_t end;
    bool is_watched;
  };

  explicit MappingWatch(Descriptor reports);
  bool is_watched_and_quiet(std::uintptr_t first_page, std::uintptr_t pages) const;
  void read_reports();
  void forget(Range range);
  bool examine(Range range);

  Descriptor reports_, stop_;
  void* own_page_ = nullptr;  // always watched, to ask about reports without touching the program's memory
  std::array<Change, 256> log_;
  std::atomic<Cursor> logged_ = 0;
  std::atomic<std::uint64_t> reads_ = 0;  // odd while the reader is busy

  std::mutex mutex_;
  std::map<std::uintptr_t, Mapping> mappings_;  // by their starts. Looking one up in /proc takes 100 microseconds.
  Cursor mappings_cursor_ = 0;
  unsigned refusals_ = 0;
  std::thread reader_;
};

}  // namespace weft::memory
