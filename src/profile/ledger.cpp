#include "profile/ledger.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include "base/memory_file.hpp"

namespace weft::profile {
namespace {

// A multiple of any processor's page.
std::size_t mappable(std::size_t size) { return (size | 0xffff) + 1; }

Ledger* open_ledger = nullptr;

}  // namespace

std::size_t thread_page_size(int ranks) { return mappable(sizeof(ThreadPage) + ranks * sizeof(std::int64_t)); }

std::size_t offset_of_thread(int thread, int ranks) {
  return mappable(sizeof(RankPage)) + thread * thread_page_size(ranks);
}

Ledger::Ledger(int rank, int ranks)
    : file_(make_memory_file(ledger_name)), page_(static_cast<RankPage*>(extend(0, sizeof(RankPage)))) {
  page_->rank = rank;
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] {
    if (open_ledger) open_ledger->make_private();
  });
  open_ledger = this;
  page_->ranks = ranks;
  page_->program.number_of(program_invocation_short_name);
}

Ledger::~Ledger() {
  open_ledger = nullptr;
  for (const auto& [start, size] : mappings_) munmap(start, size);
}

// A forked child would write over its parent's counts.
void Ledger::make_private() {
  if (std::exchange(is_private_, true)) return;
  off_t offset = 0;
  for (const auto& [start, size] : mappings_) {
    std::ignore = mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file_.number(), offset);
    offset += static_cast<off_t>(mappable(size - 1));
  }
}

void* Ledger::extend(std::size_t offset, std::size_t size) {
  constexpr int access = PROT_READ | PROT_WRITE;
  void* start = MAP_FAILED;
  if (is_private_)
    start = mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  else if (try_resize(file_, offset + size))
    start = mmap(nullptr, size, access, MAP_SHARED, file_.number(), static_cast<off_t>(offset));
  if (start == MAP_FAILED) fail_with_errno("make a memory file for the profile");
  return mappings_.emplace_back(start, size).first;
}

ThreadPage& Ledger::add_thread() {
  const std::lock_guard lock(mutex_);
  void* const start = extend(offset_of_thread(page_->threads, page_->ranks), thread_page_size(page_->ranks));
  ++page_->threads;
  return *static_cast<ThreadPage*>(start);
}

}  // namespace weft::profile
