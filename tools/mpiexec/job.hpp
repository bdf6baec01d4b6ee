// What the whole job shares: the key-value store, the barrier, and the verdict.
//
// Each host has one, which hears from that host's ranks and from the hosts below it. It passes up what it cannot
// settle, so the launcher's own has the last word.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "bootstrap/failure_log.hpp"
#include "common/failure.hpp"
#include "mpiexec/debugging/lookout.hpp"
#include "mpiexec/debugging/mpir.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/survey.hpp"
#include "mpiexec/tree/link.hpp"

namespace weft::tools {

enum class PmiStage { never_initialized, initialized, finalized, aborted };

// "exited with status 3", of a process that waitpid has reported.
std::string describe_end(int wait_status);

class Job {
 public:
  // The launcher has no parent.
  Job(const Plan& plan, Link* parent);

  const Plan& plan() const { return plan_; }
  Survey& survey() { return survey_; }
  Lookout& lookout() { return lookout_; }
  ProcessTable& process_table() { return process_table_; }

  using Value = std::optional<std::string>;
  void put(const std::string& key, const std::string& value);
  // Answers later if it must ask the parent.
  void get(const std::string& key, std::function<void(const Value&)> answer);
  void take_fetched(const std::string& key, const Value& value);

  // Published names, which only the launcher keeps. A request is a PMI command, a name and perhaps a value. The answer
  // is the name's value, or nothing if the request was refused.
  void serve_name(const Words& request, std::function<void(const Value&)> answer);
  void take_name_answer(const Value& value);

  // A rank of this host, by its number, or all the ranks of a branch, by a negative one.
  using Party = int;
  Party add_branch() { return -++branches_; }
  void enter_barrier(Party party);
  // No barrier waits for it any more.
  void excuse(Party party);
  // For a rank that needs every other in the barrier, and not only those that survive.
  void note_waiting_rank();
  void take_barrier_opening() { barrier_may_open_ = true; }
  // True once for each barrier, when all ranks of the job are in it.
  bool open_barrier();

  // `crash` is of the last of the rank's processes that crashed.
  void rank_ended(int rank, int wait_status, PmiStage stage, const std::optional<Stack>& crash);
  // A rank has ended well, which becomes a failure with this message if others wait for it.
  void note_departure(const std::string& message);
  // The user sent this signal to the job, so a rank that dies of it needs no explaining.
  void expect_signal(int signal) { expected_signal_ = signal; }

  // Closed unless the job goes on when a rank fails.
  const Descriptor& failure_log_file() const { return failure_log_file_; }
  // Both add to this host's log. The first is for failures on this host or below it.
  void report_lost(const Words& ranks);
  void learn_of_lost(const Words& ranks);
  // What the hosts below have yet to hear.
  Words take_newly_lost() { return std::exchange(newly_lost_, {}); }
  // Ends the job, unless it tolerates failures.
  void lose(const Words& ranks, const Failure& failure, bool is_forgivable = true);
  // The user is told where it is easily missed: in a container, or when a profile is expected. A program's first rank
  // speaks for the rest.
  void note_rank_without_weft(int rank);
  // Lines for the user: of those, and of failures that the job has forgiven.
  std::string take_notices() { return std::exchange(notices_, {}); }

  // Only the first failure counts.
  void fail(Failure failure);
  void fail_rank(int rank, int status, std::string_view cause);
  // The first of these becomes the verdict, but only once all ranks have ended.
  void tolerate(const Failure& failure);
  void conclude();
  const std::optional<Failure>& failure() const { return failure_; }

 private:
  void check_barrier_can_open();
  void check_barrier_is_full();

  const Plan& plan_;
  Link* parent_;
  Survey survey_{plan_, parent_};
  Lookout lookout_{plan_, parent_};
  ProcessTable process_table_{plan_, parent_};
  std::map<std::string, std::string> values_;   // Put on this host or below it.
  std::map<std::string, std::string> fetched_;  // From the parent, since the last barrier.
  std::map<std::string, std::vector<std::function<void(const Value&)>>> unanswered_;
  std::map<std::string, std::string> names_;
  std::deque<std::function<void(const Value&)>> name_askers_;
  int branches_ = 0;
  std::set<Party> in_barrier_, excused_;
  bool is_barrier_full_ = false;
  bool has_waiting_rank_ = false;
  bool barrier_may_open_ = false;
  std::optional<std::string> first_departure_;
  int expected_signal_ = 0;
  std::optional<Failure> failure_, tolerated_;
  Descriptor failure_log_file_;
  std::optional<bootstrap::FailureLog> failure_log_;
  Words newly_lost_;
  std::string notices_;
};

}  // namespace weft::tools
