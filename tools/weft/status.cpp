#include "weft/status.hpp"

#include <span>

#include "base/host.hpp"
#include "common/words.hpp"
#include "status/notices.hpp"
#include "status/phrases.hpp"
#include "status/picture.hpp"

namespace weft::tools {
namespace {

std::string line_for(const std::vector<int>& ranks, const char* state) {
  return ranks.empty() ? "" : text("  {} {} {}\n", ranks_in_words(ranks), ranks.size() == 1 ? "is" : "are", state);
}

void show_job(std::span<const std::pair<NoticeFile, Standing>> notices) {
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
        line_for(running, "running") + line_for(stopped, "stopped, by a signal or a debugger") + draw_picture(waiting));
}

}  // namespace

void show_status(const Words& flags) {
  if (!flags.empty()) stop(exit_status::usage, "status takes no arguments, not \"{}\"", join(flags, " "));
  const auto notices = find_notices();
  if (notices.empty()) print(text("You have no ranks of Weft {} running on {}.\n", WEFT_VERSION, host_name()));
  for (auto first = notices.begin(), end = first; first != notices.end(); first = end) {
    end = std::find_if(first, notices.end(), [&](const auto& each) { return each.second.job != first->second.job; });
    show_job({first, end});
  }
}

}  // namespace weft::tools
