#include "mpiexec/debugging/lookout.hpp"

#include <sys/resource.h>

#include "base/settings.hpp"
#include "base/unix_socket.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "profile/unfinished.hpp"
#include "status/launchers.hpp"
#include "status/memory_file.hpp"
#include "status/merged_stacks.hpp"
#include "status/picture.hpp"

namespace weft::tools {
namespace {

// For hosts that are lost, or whose unwinders run to their limit.
constexpr std::chrono::seconds time_to_answer(15);

template <class Part>
std::vector<Part> all_of(const std::vector<Sight>& sights, std::optional<Part> Sight::*part) {
  std::vector<Part> parts;
  for (const Sight& sight : sights)
    if (sight.*part) parts.push_back(*(sight.*part));
  std::ranges::stable_sort(parts, {}, &Part::rank);
  return parts;
}

// The program that is in MPI may be a wrapper script's child.
StackRequest request_for(int rank, pid_t started, const std::map<int, NoticeFile>& notices) {
  return {rank, notices.contains(rank) ? notices.at(rank).process : started};
}

bool is_alive(pid_t process) { return !contents_of(text("/proc/{}/cmdline", process)).empty(); }

std::filesystem::file_time_type time_of_change(const std::string& path) {
  std::error_code missing;
  return std::filesystem::last_write_time(path, missing);
}

}  // namespace

Lookout::Lookout(const Plan& plan, Link* parent)
    : plan_(plan),
      parent_(parent),
      status_socket_(parent ? Descriptor() : listen_on_unix_socket(status_socket_of(getppid()))) {}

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
  if (!parent_) profile_before_end_ = time_of_change(profile_path());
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

// A job may handle a SIGTERM, and fail much later.
std::vector<Sight> Lookout::recent_sights() const {
  std::vector<Sight> sights;
  if (Clock::now() < last_sight_ + std::chrono::minutes(1))
    for (const auto& [rank, sight] : sights_at_end_) sights.push_back(sight);
  return sights;
}

std::string Lookout::describe_end() const {
  const std::vector<Sight> sights = recent_sights();
  const std::string running = draw_stack_tree(all_of(sights, &Sight::running));
  return draw_crashes(crashes_) + draw_picture(all_of(sights, &Sight::waiting)) +
         (running.empty() ? "" : "  The stacks of the ranks that were not waiting:\n" + running);
}

std::string Lookout::profile_path() const {
  const Program& first = plan_.programs[0];
  const std::string name = first.environment_from(plan_.environment).get(settings::profile.name).value_or("");
  return name.empty() ? "" : absolute_path(name, first.working_directory);
}

std::string Lookout::write_profile_so_far() try {
  const std::string path = profile_path();
  // The ranks may have come to MPI_Finalize after all, and written the whole.
  if (path.empty() || time_of_change(path) != profile_before_end_) return "";
  Words measurements;
  for (Sight& sight : recent_sights()) measurements.push_back(std::move(sight.measurements));
  return profile::write_unfinished_profile(path, measurements) ? text("weft: the profile so far is in {}\n", path) : "";
} catch (const Error& error) {
  return text("weft: {}\n", error.what());
}

std::optional<int> Lookout::take_question(Poller& poller) {
  if (answer_due_ && (std::ssize(sights_for_askers_) == plan_.size || poller.is_due(*answer_due_))) answer_askers();
  if (answer_due_ || !status_socket_.is_open()) return std::nullopt;
  if (!askers_.empty()) {
    answer_due_ = Clock::now() + time_to_answer;
    return ++question_;
  }
  poller.watch(status_socket_.number(), POLLIN, [this] {
    if (Descriptor asker(accept4(status_socket_.number(), nullptr, nullptr, SOCK_CLOEXEC)); own_peer(asker))
      askers_.push_back(std::move(asker));
  });
  return std::nullopt;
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

void Lookout::answer_askers() {
  const std::int64_t unseen = plan_.size - std::ssize(sights_for_askers_);
  const std::string answer =
      text("{}\n{}: {}, started by process {}\n{}{}", plan_.job_name,
           printable(std::string(base_name(plan_.programs[0].command[0]))), counted(plan_.size, "rank"), getppid(),
           draw_stack_tree(all_of(sights_for_askers_, &Sight::running)),
           unseen > 0 ? text("  No answer came for {}\n", counted(unseen, "rank")) : "");
  for (const Descriptor& asker : askers_)
    send(asker.number(), answer.data(), answer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  askers_.clear();
  sights_for_askers_.clear();
  answer_due_.reset();
}

void Lookout::take(const Message& message) { add(message.number(0), Coder::decode<Sight>(message.text(1))); }

void Lookout::add(int question, Sight sight) {
  if (parent_) return parent_->send(Kind::sight, {std::to_string(question), Coder::encode(std::move(sight))});
  if (sight.crashed) return crashes_.push_back(std::move(*sight.crashed));
  if (question == question_ && answer_due_) return sights_for_askers_.push_back(std::move(sight));
  if (question != at_end) return;
  // A batch system may have signalled another host first.
  if (!last_look_ && sights_at_end_.empty()) profile_before_end_ = time_of_change(profile_path());
  last_sight_ = Clock::now();
  Sight& place = sights_at_end_[sight.rank];
  place = std::move(sight);
}

}  // namespace weft::tools
