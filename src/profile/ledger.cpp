#include "profile/ledger.hpp"

#include <sys/mman.h>

namespace weft::profile {
namespace {

// A multiple of any processor's page.
std::size_t mappable(std::size_t size) { return (size | 0xffff) + 1; }

}  // namespace

std::size_t thread_page_size(int ranks) { return mappable(sizeof(ThreadPage) + ranks * sizeof(std::int64_t)); }

std::size_t offset_of_thread(int thread, int ranks) {
  return mappable(sizeof(RankPage)) + thread * thread_page_size(ranks);
}

Ledger::Ledger(int rank, int ranks)
    : file_(memfd_create(ledger_name, MFD_CLOEXEC)), page_(static_cast<RankPage*>(extend(0, sizeof(RankPage)))) {
  page_->rank = rank;
  page_->ranks = ranks;
  page_->program.number_of(program_invocation_short_name);
}

Ledger::~Ledger() {
  for (const auto& [start, size] : mappings_) munmap(start, size);
}

void* Ledger::extend(std::size_t offset, std::size_t size) {
  void* start = MAP_FAILED;
  if (file_.is_open() && ftruncate(file_.number(), static_cast<off_t>(offset + size)) == 0)
    start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), static_cast<off_t>(offset));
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
