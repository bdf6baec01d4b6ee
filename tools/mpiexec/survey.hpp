// Finds deadlocks. Once a second the launcher asks the whole tree whether its ranks are still.
//
// A rank is still if it has been in one wait since the last survey, with nothing happening, and has since looked for
// work and found none. If all are still in two surveys running, then all were idle when the first began, and have found
// nothing after that. If also every packet that was sent has arrived, nothing can ever wake them.
#pragma once

#include "mpiexec/plan.hpp"
#include "mpiexec/tree/link.hpp"
#include "status/notices.hpp"

namespace weft::tools {

class Survey {
 public:
  // The launcher has no parent.
  Survey(const Plan& plan, Link* parent) : plan_(plan), parent_(parent) {}

  // For the launcher: if a survey is due, whether it must collect the ranks' standings.
  std::optional<bool> due(Poller& poller);
  // The caller passes the question on to the branches. `runs_mpi` says that all of this host's ranks have begun to.
  void begin(bool collects, bool runs_mpi);
  // A branch's answer, or a part of it.
  void take(const Message& message);
  // The report of a deadlock, once for each.
  std::optional<std::string> take_report() { return std::exchange(report_, std::nullopt); }
  // Those of this host's ranks, once a survey has found them.
  const std::vector<NoticeFile>& notices() const { return notices_; }

 private:
  bool has_all_notices();
  bool are_own_ranks_still();
  void add_standing(const Standing& standing);
  void conclude_if_complete();

  const Plan& plan_;
  Link* parent_;

  std::vector<NoticeFile> notices_;
  std::vector<Standing> last_seen_;
  int surveys_without_notices_ = 0;

  // Of the survey that is under way.
  size_t unanswered_ = 0;
  bool are_all_still_ = false;
  std::int64_t packet_balance_ = 0;
  std::vector<Standing> standings_;

  Time next_ = Clock::now() + std::chrono::seconds(1);
  int still_surveys_ = 0;
  std::optional<std::string> report_;
};

}  // namespace weft::tools
