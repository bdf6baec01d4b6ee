#include "mpiexec/debugging/lookout.hpp"

#include <sys/resource.h>

#include "base/memory_file.hpp"
#include "profile/unfinished.hpp"

namespace weft::tools {
namespace {

// The program that is in MPI may be a wrapper script's child.
StackRequest request_for(int rank, pid_t started, const std::map<int, NoticeFile>& notices) {
  return {rank, notices.contains(rank) ? notices.at(rank).process : started};
}

bool is_alive(pid_t process) { return !contents_of(text("/proc/{}/cmdline", process)).empty(); }

}  // namespace

Lookout::Lookout(const Plan& plan, Link* parent) : plan_(plan), parent_(parent) {
  if (!parent) server_.emplace(plan);
}

Lookout::Kept Lookout::hold_files_of(const NoticeFile& notice) {
  return {notice.process, notice.hold(), profile::open_ledger_of(notice.process)};
}

void Lookout::keep(const std::vector<NoticeFile>& notices) {
  if (notices.empty() || std::ranges::equal(notices, kept_, {}, &NoticeFile::process, &Kept::process)) return;
  kept_.clear();
  // The ranks' streams come first.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur < 8 * notices.size() + 256) return;
  for (const NoticeFile& notice : notices) kept_.push_back(hold_files_of(notice));
}

std::map<int, NoticeFile> Lookout::find_own_notices() const {
  std::map<int, NoticeFile> own;
  for (const auto& [file, standing] : find_notices())
    if (standing.job_name == plan_.job_name) own.emplace(standing.rank, file);
  return own;
}

void Lookout::look_before_end(const LiveRanks& ranks, bool insists) {
  if (!insists && last_look_ && Clock::now() < *last_look_ + std::chrono::seconds(5)) return;
  if (!parent_) postmortem_.note_state_of_profile();
  last_look_ = Clock::now();
  if (ranks.empty()) return;
  const std::map<int, NoticeFile> notices = find_own_notices();
  std::map<int, Sight> sights;
  const auto examine = [&](const Kept& files) {
    std::optional<Standing> standing = read_notice(files.notice);
    if (!standing) return;
    sights[standing->rank] = {.waiting = standing->waiting.empty() ? std::nullopt : standing,
                              .measurements = profile::measurements_so_far(files.ledger, files.process)};
  };
  for (const Kept& files : kept_) examine(files);
  for (const auto& [rank, notice] : notices)
    if (!sights.contains(rank)) examine(hold_files_of(notice));

  std::vector<StackRequest> requests;
  for (const auto& [rank, process] : ranks) {
    const StackRequest request = request_for(rank, process, notices);
    if (!sights[rank].waiting && is_alive(request.process)) requests.push_back(request);
  }
  for (Stack& stack : read(requests)) sights[stack.rank].running = std::move(stack);
  for (const auto& [rank, process] : ranks) {
    sights[rank].rank = rank;
    add(at_end, std::move(sights[rank]));
  }
  last_look_ = Clock::now();
}

std::vector<Stack> Lookout::read(const std::vector<StackRequest>& requests) const {
  if (!parent_ && plan_.below.empty()) return read_stacks(requests);
  return read_stacks(requests, std::chrono::milliseconds(std::min(plan_.host_timeout_seconds, 30) * 1000 / 3));
}

void Lookout::look_for_question(int question, const LiveRanks& ranks) {
  const std::map<int, NoticeFile> notices = find_own_notices();
  std::vector<StackRequest> requests;
  for (const int rank : plan_.here.ranks) {
    if (ranks.contains(rank))
      requests.push_back(request_for(rank, ranks.at(rank), notices));
    else
      add(question, {.running = Stack{rank, {"ended"}}});
  }
  for (Stack& stack : read(requests)) add(question, {.running = std::move(stack)});
}

void Lookout::take(const Message& message) { add(message.number(0), Coder::decode<Sight>(message.text(1))); }

void Lookout::add(int question, Sight sight) {
  if (parent_) return parent_->send(Kind::sight, {std::to_string(question), Coder::encode(std::move(sight))});
  if (question == at_end) return postmortem_.add(std::move(sight));
  if (server_ && sight.running) server_->add(question, std::move(*sight.running));
}

}  // namespace weft::tools
