#include "pins.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <rdma/fi_ext.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

namespace shim {
namespace {

constexpr std::size_t page_size = 4096, sample_size = 256, most_samples = 16, most_pipes = 128;
constexpr int populate_for_writing = 23;  // MADV_POPULATE_WRITE

std::size_t pinned_bytes = 0, open_pipes = 0, most_entries = 0;
// After a fork, a page that is written to is copied, and the one in the pipe falls behind. A card's would not.
std::atomic<int> forks = 0;

std::set<Cache*>& running_caches = *new std::set<Cache*>;
fid_mem_monitor* imported = nullptr;
int caches_of_imported = 0;

char* page_of(const void* byte) {
  return reinterpret_cast<char*>(reinterpret_cast<std::uintptr_t>(byte) / page_size * page_size);
}

bool is_writable(const void* byte) {
  if (madvise(page_of(byte), page_size, populate_for_writing) == 0) return true;
  const iovec itself{const_cast<void*>(byte), 1};
  return process_vm_readv(getpid(), &itself, 1, &itself, 1, 0) == 1 || errno != EFAULT;
}

// Empty if it is not mapped.
std::string read_sample(const char* sample) {
  std::string bytes(sample_size, 0);
  const iovec to{bytes.data(), sample_size}, from{const_cast<char*>(sample), sample_size};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0) return bytes;
  return errno == EFAULT ? std::string() : std::string(sample, sample_size);
}

void notify(fid_mem_monitor*, const void* first, std::size_t length) {
  const std::lock_guard lock(the_lock);
  const auto* begin = static_cast<const char*>(first);
  for (Cache* cache : running_caches) cache->forget(begin, begin + length);
}

int close_import(fid*) {
  const std::lock_guard lock(the_lock);
  demand(caches_of_imported == 0, "an imported monitor must outlive the caches that use it");
  imported = nullptr;
  return 0;
}

}  // namespace

std::unique_ptr<Charge> Charge::make(std::size_t size) {
  static const bool is_counted = std::getenv("SHIM_COUNTS_PINS");
  rlimit limit{};
  if (is_counted && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && pinned_bytes + size > limit.rlim_cur) return nullptr;
  pinned_bytes += size;
  counters.most_pinned = std::max(counters.most_pinned, pinned_bytes);
  return std::unique_ptr<Charge>(new Charge(size));
}

Charge::~Charge() { pinned_bytes -= size_; }

Pin::Pin(const char* begin, const char* end, std::unique_ptr<Charge> charge)
    : begin(begin), end(end), charge_(std::move(charge)) {
  ++counters.pinnings;
}

Pin::~Pin() {
  if (pipe_ < 0) return;
  close(pipe_);
  --open_pipes;
}

// What is spliced into a pipe stays the page itself, whatever becomes of its address.
void Pin::hold_pages() {
  [[maybe_unused]] static const int once = pthread_atfork([] { ++forks; }, nullptr, nullptr);
  std::array<int, 2> ends;
  if (pipe_ >= 0 || open_pipes == most_pipes || pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
  const std::size_t pages = (end - begin) / page_size, stride = (pages + most_samples - 1) / most_samples;
  for (std::size_t page = 0; page < pages; page += stride) {
    const iovec sample{const_cast<char*>(begin) + page * page_size, sample_size};
    if (madvise(sample.iov_base, page_size, populate_for_writing) == 0 &&
        vmsplice(ends[1], &sample, 1, SPLICE_F_NONBLOCK) > 0)
      samples_.push_back(static_cast<char*>(sample.iov_base));
  }
  close(ends[1]);
  pipe_ = ends[0];
  ++open_pipes;
  forks_before_ = forks;
}

std::string Pin::read_held_pages() const {
  static const std::array<int, 2> scratch = [] {
    std::array<int, 2> ends;
    demand(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0, "the shim needs a pipe");
    return ends;
  }();
  std::string bytes(samples_.size() * sample_size, 0);
  const ssize_t length = tee(pipe_, scratch[1], bytes.size(), SPLICE_F_NONBLOCK);
  demand(length > 0 && read(scratch[0], bytes.data(), length) == length, "the shim must be able to read its pipes");
  bytes.resize(length);
  return bytes;
}

// Others may be writing to a live page, so only a difference that stays as it is counts.
void Pin::check_use(const char* first, std::size_t length) const {
  for (std::size_t i = 0; i < samples_.size() && forks == forks_before_; ++i) {
    if (samples_[i] + sample_size <= first || first + length <= samples_[i]) continue;
    // The rest of the sample may be heap that this very function uses.
    const std::size_t low = std::max<const char*>(first, samples_[i]) - samples_[i];
    const std::size_t size = std::min<std::size_t>(first + length - samples_[i], sample_size) - low;
    const auto used_part = [&](const std::string& all, std::size_t start) {
      return all.substr(std::min(all.size(), start + low), size);
    };
    const auto read_held = [&] { return used_part(read_held_pages(), i * sample_size); };
    const std::string held = read_held();
    int differences = 0;
    while (differences < 20 && !held.empty() && used_part(read_sample(samples_[i]), 0) != held && read_held() == held)
      ++differences;
    demand(differences < 20 || forks != forks_before_, "a registration must not be used after its pages were replaced");
  }
}

void Cache::read_variables() {
  most_entries = number_in("FI_MR_CACHE_MAX_COUNT", 1024);
  const std::string named = variable("FI_MR_CACHE_MONITOR");
  if (!named.empty() || !imported) default_monitor = named == "disabled" ? Monitor::none : Monitor::own;
}

int Cache::import(fid*, fid* monitor, std::uint64_t) {
  static fi_ops operations{sizeof operations, close_import};
  static fi_ops_mem_notify calls{sizeof calls, notify};
  const std::lock_guard lock(the_lock);
  demand(monitor->fclass == FI_CLASS_MEM_MONITOR, "only a monitor can be imported");
  if (imported || !running_caches.empty()) return -FI_EBUSY;
  imported = &behind<fid_mem_monitor>(monitor);
  imported->fid.ops = &operations;
  imported->import_ops = &calls;
  default_monitor = Monitor::imported;
  return 0;
}

fid* Cache::open_for_import() {
  static fi_ops operations{sizeof operations, [](fid*) { return 0; }, import};
  static fid face{FI_CLASS_MR_CACHE, nullptr, &operations};
  return &face;
}

int Cache::start(const Profile& profile) {
  if (profile.caching == Caching::none) return 0;
  // Omni-Path Express always has a cache, and needs a monitor for it.
  const bool insists = profile.provider == "opx";
  if (most_entries > 0 || insists) monitor_ = default_monitor;
  if (monitor_ == Monitor::imported &&
      (!imported || (caches_of_imported == 0 && imported->export_ops->start(imported))))
    monitor_ = Monitor::none;
  caches_of_imported += monitor_ == Monitor::imported;
  counters.hooks |= monitor_ == Monitor::own;
  if (monitor_ != Monitor::none) {
    running_caches.insert(this);
    return 0;
  }
  // Slingshot insists that a monitor which was named has started.
  const bool was_named = default_monitor != Monitor::none && std::getenv("FI_MR_CACHE_MONITOR");
  return insists || (profile.provider == "cxi" && was_named) ? -FI_ENOSPC : 0;
}

Cache::~Cache() {
  running_caches.erase(this);
  if (monitor_ == Monitor::imported && --caches_of_imported == 0) imported->export_ops->stop(imported);
}

int Cache::pin(const void* first, std::size_t length, bool for_writing, std::shared_ptr<Pin>& pin) {
  const auto* const byte = static_cast<const char*>(first);
  for (const std::shared_ptr<Pin>& entry : entries_) {
    if (!entry->covers(byte, length)) continue;
    pin = entry;
    return 0;
  }
  char *const begin = page_of(byte), *const end = page_of(byte + length + page_size - 1);
  if (msync(begin, end - begin, MS_ASYNC) != 0 || (for_writing && !is_writable(byte))) return -FI_EFAULT;
  std::erase_if(entries_, [&](const auto& entry) { return begin <= entry->begin && entry->end <= end; });
  std::unique_ptr<Charge> charge = Charge::make(end - begin);
  if (!charge) {
    entries_.clear();
    charge = Charge::make(end - begin);
  }
  if (!charge) return -FI_ENOMEM;
  pin = std::make_shared<Pin>(begin, end, std::move(charge));
  if (monitor_ == Monitor::none) return 0;
  if (monitor_ == Monitor::imported && imported->export_ops->subscribe(imported, begin, end - begin) != 0) return 0;
  pin->hold_pages();
  if (most_entries > 0 && entries_.size() == most_entries) entries_.pop_back();
  entries_.push_front(pin);
  return 0;
}

void Cache::forget(const char* begin, const char* end) {
  if (monitor_ == Monitor::imported)
    std::erase_if(entries_, [&](const auto& entry) { return entry->begin < end && begin < entry->end; });
}

}  // namespace shim
