// Sees where the ranks are: when they crash, when the job is cut short, and when `weft status --stacks` asks.
//
// Each host looks at its own ranks, and sends what it saw to the launcher, which puts it into words.
#pragma once

#include <filesystem>
#include <map>

#include "mpiexec/plan.hpp"
#include "mpiexec/tree/link.hpp"
#include "status/notices.hpp"
#include "status/stacks.hpp"

namespace weft::tools {

// Of one rank.
struct Sight {
  int rank = 0;
  std::optional<Standing> waiting;
  std::optional<Stack> running, crashed;
  std::string measurements;  // For the profile.
};

inline void code_fields(Coder& code, Sight& it) { code(it.rank, it.waiting, it.running, it.crashed, it.measurements); }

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
  // For the launcher's last words. Each line is indented.
  std::string describe_end() const;
  // If one was asked for. Returns a line for the user.
  std::string write_profile_so_far();

  // For the launcher: the number of a new question from `weft status`, which the caller passes on to the branches.
  std::optional<int> take_question(Poller& poller);
  void look_for_question(int question, const LiveRanks& ranks);

  // Ends well before the other hosts would give this one up.
  std::vector<Stack> read(const std::vector<StackRequest>& requests) const;

  // A branch's sight.
  void take(const Message& message);

 private:
  static constexpr int at_end = 0;

  struct Kept {
    pid_t process;
    Descriptor notice, ledger;
  };

  static Kept hold_files_of(const NoticeFile& notice);
  std::map<int, NoticeFile> find_own_notices() const;
  void add(int question, Sight sight);
  void answer_askers();
  std::vector<Sight> recent_sights() const;
  std::string profile_path() const;

  const Plan& plan_;
  Link* parent_;

  std::vector<Kept> kept_;
  std::optional<Time> last_look_;
  std::map<int, Sight> sights_at_end_;  // By rank.
  std::vector<Stack> crashes_;
  Time last_sight_;
  std::filesystem::file_time_type profile_before_end_;

  Descriptor status_socket_;
  std::vector<Descriptor> askers_;
  int question_ = at_end;
  std::optional<Time> answer_due_;
  std::vector<Sight> sights_for_askers_;
};

}  // namespace weft::tools
