// Sees where the ranks are: when they crash, when the job is cut short, and when `weft status --stacks` asks.
//
// Each host looks at its own ranks, and sends what it saw to the launcher, which puts it into words.
#pragma once

#include <map>

#include "mpiexec/debugging/postmortem.hpp"
#include "mpiexec/debugging/status_server.hpp"
#include "mpiexec/tree/link.hpp"
#include "status/notices.hpp"

namespace weft::tools {

// The ranks of a host that have not ended, with their processes.
using LiveRanks = std::map<int, pid_t>;

class Lookout {
 public:
  // The launcher has no parent.
  Lookout(const Plan& plan, Link* parent);

  // A batch system signals the ranks together with their launcher, so what they tell must outlast them.
  void keep(const std::vector<NoticeFile>& notices);
  // A host hears of one SIGTERM in several ways, so a call soon after another does nothing, unless it insists.
  void look_before_end(const LiveRanks& ranks, bool insists);
  void note_crash(Stack stack) { add(at_end, {.rank = stack.rank, .crashed = std::move(stack)}); }
  void look_for_question(int question, const LiveRanks& ranks);

  // Ends well before the other hosts would give this one up.
  std::vector<Stack> read(const std::vector<StackRequest>& requests) const;

  // A branch's sight.
  void take(const Message& message);

  // These two are only the launcher's.
  Postmortem& postmortem() { return postmortem_; }
  std::optional<int> take_question(Poller& poller) { return server_ ? server_->take_question(poller) : std::nullopt; }

 private:
  static constexpr int at_end = 0;

  struct Kept {
    pid_t process;
    Descriptor notice, ledger;
  };

  static Kept hold_files_of(const NoticeFile& notice);
  std::map<int, NoticeFile> find_own_notices() const;
  void add(int question, Sight sight);

  const Plan& plan_;
  Link* parent_;

  std::vector<Kept> kept_;
  std::optional<Time> last_look_;
  Postmortem postmortem_{plan_};
  std::optional<StatusServer> server_;
};

}  // namespace weft::tools
