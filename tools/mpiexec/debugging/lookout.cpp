#include "mpiexec/debugging/lookout.hpp"

#include <sys/resource.h>

#include "base/settings.hpp"
#include "base/unix_socket.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "profile/unfinished.hpp"
#include "status/launchers.hpp"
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

void Lookout::look_before_end(const LiveRanks& ranks) {
  if (std::exchange(has_looked_before_end_, true) || ranks.empty()) return;
  const std::map<int, NoticeFile> notices = find_own_notices();
  std::map<int, Sight> sights;
  const auto read = [&](const Kept& files) {
    std::optional<Standing> standing = read_notice(files.notice);
    if (!standing) return;
    sights[standing->rank] = {.waiting = standing->waiting.empty() ? std::nullopt : standing,
                              .measurements = profile::measurements_so_far(files.ledger, files.process)};
  };
  for (const Kept& files : kept_) read(files);
  for (const auto& [rank, notice] : notices)
    if (!sights.contains(rank)) read(hold_files_of(notice));

  std::vector<StackRequest> requests;
  for (const auto& [rank, process] : ranks) {
    if (!sights[rank].waiting) requests.push_back(request_for(rank, process, notices));
    add(at_end, std::move(sights[rank]));
  }
  for (Stack& stack : read_stacks(requests)) add(at_end, {.running = std::move(stack)});
}

std::string Lookout::describe_end() const {
  const std::string running = draw_stack_tree(all_of(sights_at_end_, &Sight::running));
  return draw_crashes(all_of(sights_at_end_, &Sight::crashed)) + draw_picture(all_of(sights_at_end_, &Sight::waiting)) +
         (running.empty() ? "" : "  The stacks of the ranks that were not waiting:\n" + running);
}

std::string Lookout::write_profile_so_far() try {
  const Program& first = plan_.programs[0];
  const std::string name = first.environment_from(plan_.environment).get(settings::profile.name).value_or("");
  if (name.empty()) return "";
  Words measurements;
  for (Sight& sight : sights_at_end_) measurements.push_back(std::move(sight.measurements));
  const std::string path = absolute_path(name, first.working_directory);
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
  for (Stack& stack : read_stacks(requests)) add(question, {.running = std::move(stack)});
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
  if (parent_)
    parent_->send(Kind::sight, {std::to_string(question), Coder::encode(std::move(sight))});
  else if (question == at_end)
    sights_at_end_.push_back(std::move(sight));
  else if (question == question_ && answer_due_)
    sights_for_askers_.push_back(std::move(sight));
}

}  // namespace weft::tools
