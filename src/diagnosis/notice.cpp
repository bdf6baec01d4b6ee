#include "diagnosis/notice.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "base/host.hpp"
#include "base/memory_file.hpp"
#include "base/signals.hpp"
#include "diagnosis/stack.hpp"

namespace weft::diagnosis {
namespace {

bool has_line(const std::filesystem::path& path, std::string_view wanted) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (line == wanted) return true;
  return false;
}

// Zero if they cannot be counted.
std::size_t threads_of_program() {
  std::size_t count = 0;
  std::error_code failed;
  for (std::filesystem::directory_iterator task("/proc/self/task", failed), end; task != end; task.increment(failed))
    count += !has_line(task->path() / "comm", helper_thread_name);
  return failed ? 0 : count;
}

}  // namespace

Notice::Notice(const bootstrap::Identity& identity, std::uint64_t job)
    : file_(make_memory_file(notice_name)), standing_{job,         identity.job_name, program_invocation_short_name,
                                                      host_name(), identity.rank,     identity.size} {
  write();
}

void Notice::name(std::uint64_t context, const std::shared_ptr<const std::string>& name) {
  const std::lock_guard lock(mutex_);
  names_[context] = name;
  if (names_.size() < next_pruning_) return;
  std::erase_if(names_, [](const auto& entry) { return entry.second.expired(); });
  next_pruning_ = 2 * names_.size() + 64;
}

std::string Notice::name_of(std::uint64_t context) const {
  const auto found = names_.find(context);
  const auto name = found == names_.end() ? nullptr : found->second.lock();
  return name ? *name : "";
}

const char* Notice::find_way_out(const Stillness& stillness) const {
  if (stillness.is_sending) return "data is on its way out";
  if (stillness.has_met_other_jobs) return "another job may send";
  if (std::ranges::any_of(entries_, &Entry::depends_on_program)) return "a generalised request may be completed";
  if (stillness.allows_threads && threads_of_program() != entries_.size()) return "another thread may still call MPI";
  if (!has_line("/proc/self/status", "TracerPid:\t0")) return "a debugger is attached";
  return "";
}

// If this fails the beat stands still, and nobody draws a conclusion.
void Notice::write() {
  standing_.waiting.clear();
  for (const Entry& entry : entries_) standing_.waiting.push_back(entry.thread);
  const std::string bytes = Coder::encode(standing_);
  std::ignore = pwrite(file_.number(), bytes.data(), bytes.size(), 0);
}

Notice::Sleeper::Sleeper(Notice& notice, const Needs& needs, const FindNearMiss& find_near_miss) : notice_(notice) {
  Entry entry{this_threads_call(), needs.depends_on_program};
  entry.thread.need_count = needs.count;
  for (const Need& need : needs.first()) entry.thread.lacks.push_back({need, "", find_near_miss(need)});

  const std::lock_guard lock(notice.mutex_);
  for (Lack& lack : entry.thread.lacks) {
    lack.communicator = notice.name_of(lack.need.context);
    if (lack.near_miss) lack.near_miss->communicator = notice.name_of(lack.near_miss->context);
  }
  entry_ = notice.entries_.insert(notice.entries_.end(), std::move(entry));
  ++notice.standing_.epoch;
}

Notice::Sleeper::~Sleeper() {
  const std::lock_guard lock(notice_.mutex_);
  notice_.entries_.erase(entry_);
  ++notice_.standing_.epoch;
  notice_.write();
}

void Notice::Sleeper::beat(const Stillness& stillness) {
  const std::lock_guard lock(notice_.mutex_);
  entry_->has_beaten = true;
  if (!std::ranges::all_of(notice_.entries_, &Entry::has_beaten)) return;
  for (Entry& entry : notice_.entries_) entry.has_beaten = false;

  Standing& standing = notice_.standing_;
  const std::uint64_t packets = stillness.packets_sent + stillness.packets_received;
  standing.way_out = notice_.find_way_out(stillness);
  if (std::exchange(notice_.packets_, packets) != packets || !standing.way_out.empty()) ++standing.epoch;
  standing.packet_balance = static_cast<std::int64_t>(stillness.packets_sent - stillness.packets_received);
  ++standing.beat;
  notice_.write();
}

}  // namespace weft::diagnosis
