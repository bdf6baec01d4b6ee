#include "memory/mapping_watch.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <climits>
#include <fstream>
#include <vector>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/signals.hpp"

namespace weft::memory {
namespace {

// Older headers lack these. Without the first, only root gets a userfaultfd. The second dates from Linux 5.18, and so
// vouches for 5.15's count of pending reports, which was a flag before.
constexpr int user_mode_only = 1;
constexpr std::uint64_t exact_address_feature = 1 << 11;

// A forked child that kept the descriptor would keep the watch alive with no reader, and hold the parent's next munmap.
std::atomic<int> closed_in_children = -1;

void close_in_child() { close(closed_in_children.exchange(-1)); }

// Each with whether it is private, writable and anonymous.
std::vector<std::pair<MappingWatch::Range, bool>> mappings_over(MappingWatch::Range range) {
  std::vector<std::pair<MappingWatch::Range, bool>> found;
  std::ifstream maps("/proc/self/maps");
  MappingWatch::Range mapping{};
  char dash = 0;
  for (std::string rights, offset, device, inode;
       maps >> std::hex >> mapping.begin >> dash >> mapping.end >> rights >> offset >> device >> inode &&
       mapping.begin < range.end;
       maps.ignore(INT_MAX, '\n'))
    if (mapping.end > range.begin) found.emplace_back(mapping, inode == "0" && rights[1] == 'w' && rights[3] == 'p');
  return found;
}

}  // namespace

std::unique_ptr<MappingWatch> MappingWatch::open() {
  Descriptor reports(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | user_mode_only)));
  uffdio_api api{UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP |
                               UFFD_FEATURE_PAGEFAULT_FLAG_WP | exact_address_feature};
  if (!reports.is_open() || ioctl(reports.number(), UFFDIO_API, &api) != 0) return nullptr;
  return std::unique_ptr<MappingWatch>(new MappingWatch(std::move(reports)));
}

MappingWatch::MappingWatch(Descriptor reports) : reports_(std::move(reports)), stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_.is_open()) fail_with_errno("make an event descriptor");
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, close_in_child);
  // The thread's own start may free memory, so nothing is watched until it is reading.
  reads_ = 1;
  reader_ = start_thread([this] { read_reports(); });
  spin_until([this] { return reads_ % 2 == 0; });
  closed_in_children = reports_.number();
  // If either call fails, nothing is ever confirmed.
  const std::uintptr_t page = getpagesize();
  own_page_ = mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  uffdio_register request{{reinterpret_cast<std::uintptr_t>(own_page_), page}, UFFDIO_REGISTER_MODE_WP};
  ioctl(reports_.number(), UFFDIO_REGISTER, &request);
}

MappingWatch::~MappingWatch() {
  eventfd_write(stop_.number(), 1);
  reader_.join();
  munmap(own_page_, getpagesize());
}

// It takes no lock and frees nothing, since the thread that it holds may be inside the allocator.
void MappingWatch::read_reports() {
  ++reads_;
  for (std::array<pollfd, 2> events{{{reports_.number(), POLLIN}, {stop_.number(), POLLIN}}}; !events[1].revents;) {
    poll(events.data(), events.size(), -1);
    ++reads_;
    if (uffd_msg report; read(reports_.number(), &report, sizeof report) == sizeof report) {
      const bool is_move = report.event == UFFD_EVENT_REMAP;
      Change& change = log_[logged_ % log_.size()];
      change.begin = is_move ? report.arg.remap.from : report.arg.remove.start;
      change.end = is_move ? report.arg.remap.from + report.arg.remap.len : report.arg.remove.end;
      ++logged_;
    }
    ++reads_;
  }
  // Before this thread's stack is discarded, which may be watched too.
  closed_in_children = -1;
  reports_.close();
}

// Asks the kernel to fill the pages with zeros, which it gives up at the first one that is there, with EEXIST. It
// answers EAGAIN while a report is pending, and ENOENT unless the range lies in one watched mapping. That shows a
// `shmat` over a part of the range, which it does not report.
bool MappingWatch::is_watched_and_quiet(std::uintptr_t first_page, std::uintptr_t pages) const {
  const std::uintptr_t page = getpagesize();
  uffdio_zeropage request{{first_page * page, pages * page}, UFFDIO_ZEROPAGE_MODE_DONTWAKE};
  if (ioctl(reports_.number(), UFFDIO_ZEROPAGE, &request) == 0) return false;
  if (errno != ENOENT || pages == 1) return errno == EEXIST;
  return is_watched_and_quiet(first_page, pages / 2) && is_watched_and_quiet(first_page + pages / 2, pages - pages / 2);
}

bool MappingWatch::confirm(Range range) const {
  const std::uintptr_t page = getpagesize(), first_page = range.begin / page;
  if (!is_watched_and_quiet(first_page, (range.end - 1) / page + 1 - first_page)) return false;
  if (const std::uint64_t reads = reads_; reads % 2 != 0) spin_until([&] { return reads_ != reads; });
  return true;
}

void MappingWatch::read_changes(Cursor& cursor, const std::function<void(Range)>& visit) const {
  const Cursor first = cursor;
  cursor = logged_;
  // The reader may be overwriting the oldest entry.
  const auto is_intact = [&] { return logged_ - first < log_.size(); };
  for (Cursor next = first; next < cursor && is_intact(); ++next)
    visit({log_[next % log_.size()].begin, log_[next % log_.size()].end});
  if (!is_intact()) visit({0, UINTPTR_MAX});
}

bool MappingWatch::watch(Range range) {
  constexpr unsigned refusals_between_looks = 1024;
  const std::lock_guard lock(mutex_);
  if (const auto own = reinterpret_cast<std::uintptr_t>(own_page_); !confirm({own, own + 1})) return false;
  read_changes(mappings_cursor_, [this](Range changed) { forget(changed); });
  for (std::uintptr_t address = range.begin; address < range.end;) {
    const auto after = mappings_.upper_bound(address);
    if (after == mappings_.begin() || std::prev(after)->second.end <= address) return examine(range);
    const Mapping& mapping = std::prev(after)->second;
    // Nothing reports the end of a mapping that is not watched.
    if (!mapping.is_watched) return ++refusals_ % refusals_between_looks == 0 && examine(range);
    address = mapping.end;
  }
  return true;
}

void MappingWatch::forget(Range range) {
  auto first = mappings_.upper_bound(range.begin);
  if (first != mappings_.begin() && std::prev(first)->second.end > range.begin) --first;
  mappings_.erase(first, mappings_.lower_bound(range.end));
}

// Whole mappings are watched. Watching a part would split one, and the program's mremap of it would then fail.
bool MappingWatch::examine(Range range) {
  bool is_watched = true;
  for (const auto& [mapping, is_anonymous] : mappings_over(range)) {
    uffdio_register request{{mapping.begin, mapping.end - mapping.begin}, UFFDIO_REGISTER_MODE_WP};
    is_watched = is_watched && is_anonymous && ioctl(reports_.number(), UFFDIO_REGISTER, &request) == 0;
  }
  // Another thread may have replaced a mapping's other pages before it was watched, so its bounds are read again.
  const auto found = mappings_over(range);
  for (const auto& [mapping, is_anonymous] : found) {
    forget(mapping);
    mappings_[mapping.begin] = {mapping.end, is_watched};
  }
  return is_watched && !found.empty();
}

}  // namespace weft::memory
