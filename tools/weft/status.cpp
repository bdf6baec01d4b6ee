#include "weft/status.hpp"

#include <span>

#include "base/host.hpp"
#include "common/words.hpp"
#include "status/launchers.hpp"
#include "status/merged_stacks.hpp"
#include "status/notices.hpp"
#include "status/phrases.hpp"
#include "status/picture.hpp"

namespace weft::tools {
namespace {

std::string line_for(const std::vector<int>& ranks, const char* state) {
  return ranks.empty() ? "" : text("  {} {} {}\n", ranks_in_words(ranks), ranks.size() == 1 ? "is" : "are", state);
}

using Notices = std::span<const std::pair<NoticeFile, Standing>>;

std::string draw_own_stacks(Notices notices) {
  std::vector<StackRequest> requests;
  for (const auto& [file, standing] : notices) requests.push_back({standing.rank, file.process});
  return draw_stack_tree(read_stacks(requests));
}

void show_job(Notices notices, bool shows_stacks) {
  std::vector<int> all, processes, stopped, running;
  std::vector<Standing> waiting;
  for (const auto& [file, standing] : notices) {
    all.push_back(standing.rank);
    processes.push_back(file.process);
    if (file.is_process_stopped())
      stopped.push_back(standing.rank);
    else if (standing.waiting.empty())
      running.push_back(standing.rank);
    else
      waiting.push_back(standing);
  }
  std::ranges::sort(processes);
  const Standing& first = notices[0].second;
  print(text("{}: {} of {}, as {} {}\n", printable(first.program), ranks_in_words(all), first.size,
             all.size() == 1 ? "process" : "processes", in_ranges(processes, 4)) +
        (shows_stacks ? draw_own_stacks(notices)
                      : line_for(running, "running") + line_for(stopped, "stopped, by a signal or a debugger") +
                            draw_picture(waiting)));
}

// The process is a rank, or the mpiexec after which the job is named.
void keep_job_of(pid_t process, std::vector<std::pair<NoticeFile, Standing>>& notices) {
  const auto member = std::ranges::find_if(notices, [&](const auto& notice) {
    return notice.first.process == process || notice.second.job_name.starts_with(text("weft_{}_", process));
  });
  if (member == notices.end()) return notices.clear();
  std::erase_if(notices, [job = member->second.job](const auto& notice) { return notice.second.job != job; });
}

}  // namespace

void show_status(const Words& flags) {
  bool shows_stacks = false;
  std::optional<pid_t> chosen;
  for (const std::string& flag : flags) {
    if (flag == "--stacks")
      shows_stacks = true;
    else if (chosen || !(chosen = parse_integer(flag)))
      stop(exit_status::usage, "status takes only --stacks and the number of a process, not \"{}\"", flag);
  }
  auto notices = find_notices();
  if (chosen) keep_job_of(*chosen, notices);
  // A launcher reaches every host of its job, and may attach to its ranks where others may not.
  const auto reports = ask_launchers(!shows_stacks ? std::vector<pid_t>()
                                     : chosen      ? std::vector{*chosen}
                                                   : own_processes());
  if (notices.empty() && reports.empty())
    print(text("You have no ranks of Weft {} running on {}{}.\n", WEFT_VERSION, host_name(),
               chosen ? text(" in the job of process {}", *chosen) : ""));
  for (const auto& report : reports) print(report.second);
  std::erase_if(notices, [&](const auto& notice) { return reports.contains(notice.second.job_name); });
  for (auto first = notices.begin(), end = first; first != notices.end(); first = end) {
    end = std::find_if(first, notices.end(), [&](const auto& each) { return each.second.job != first->second.job; });
    show_job({first, end}, shows_stacks);
  }
}

}  // namespace weft::tools
