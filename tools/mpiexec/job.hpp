// What the whole job shares: the key-value store, the barrier, and the verdict.
// It knows ranks only by number, and hears of them from the node that runs them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/failure.hpp"
#include "mpiexec/plan.hpp"

namespace weft::tools {

enum class PmiStage { never_initialized, initialized, finalized, aborted };

class Job {
 public:
  explicit Job(const Plan& plan);

  const Plan& plan() const { return plan_; }
  const std::string& name() const { return name_; }

  void put(const std::string& key, const std::string& value) { values_[key] = value; }
  std::optional<std::string> get(const std::string& key) const;

  void enter_barrier();
  // True once for each barrier, when all ranks are in it.
  bool open_barrier();

  void rank_ended(int rank, int wait_status, PmiStage stage);
  // The user sent this signal to the job, so a rank that dies of it needs no explaining.
  void expect_signal(int signal) { expected_signal_ = signal; }

  // Only the first failure counts.
  void fail(Failure failure);
  void fail_rank(int rank, int status, std::string_view cause);
  const std::optional<Failure>& failure() const { return failure_; }

 private:
  void check_barrier_can_open();

  const Plan& plan_;
  std::string name_;
  std::map<std::string, std::string> values_;
  int in_barrier_ = 0;
  std::optional<std::pair<int, PmiStage>> first_to_leave_;
  int expected_signal_ = 0;
  std::optional<Failure> failure_;
};

}  // namespace weft::tools
