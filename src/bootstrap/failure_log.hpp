// The ranks of a fault-tolerant job that have failed. Weft's mpiexec keeps one log on each host, in memory that it
// shares with the ranks, so that a look costs them one load.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/memory_file.hpp"

namespace weft::bootstrap {

// It has one writer and only grows. A release of the count publishes the entries.
class FailureLog {
 public:
  static Descriptor create(int ranks) {
    Descriptor file = make_memory_file("weft-failures");
    if (!try_resize(file, bytes_for(ranks))) fail_with_errno("make the log of failed ranks");
    return file;
  }

  FailureLog(const Descriptor& file, int ranks) : ranks_(ranks) {
    void* const memory = mmap(nullptr, bytes_for(ranks), PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
    if (memory == MAP_FAILED) fail_with_errno("map the log of failed ranks");
    words_ = static_cast<std::atomic<int>*>(memory);
  }
  FailureLog(const FailureLog&) = delete;
  ~FailureLog() { munmap(words_, bytes_for(ranks_)); }

  int size() const { return words_[0].load(std::memory_order_acquire); }
  int operator[](int index) const { return words_[1 + index].load(std::memory_order_relaxed); }
  bool has(int rank) const { return flag_of(rank) != 0; }

  // Returns whether it is news.
  bool add(int rank) {
    if (rank < 0 || rank >= ranks_ || flag_of(rank).exchange(1) != 0) return false;
    words_[1 + size()].store(rank, std::memory_order_relaxed);
    words_[0].store(size() + 1, std::memory_order_release);
    return true;
  }

 private:
  // The count, the ranks in the order of their failures, and a flag for each rank.
  static std::size_t bytes_for(int ranks) { return (1 + 2 * static_cast<std::size_t>(ranks)) * sizeof(int); }
  std::atomic<int>& flag_of(int rank) const { return words_[1 + ranks_ + rank]; }

  const int ranks_;
  std::atomic<int>* words_;
};

}  // namespace weft::bootstrap
