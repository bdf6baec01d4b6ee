#include "mpiexec/job.hpp"

#include <sys/wait.h>

#include <cstring>

#include "base/settings.hpp"
#include "common/containers.hpp"
#include "common/words.hpp"
#include "status/merged_stacks.hpp"

namespace weft::tools {

std::string describe_end(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return text("exited with status {}", WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  return text("killed by signal {} ({}){}", signal, strsignal(signal),
              signal == SIGKILL ? ", which the kernel also sends when memory runs out" : "");
}

Job::Job(const Plan& plan, Link* parent)
    : plan_(plan), parent_(parent), values_{{"PMI_process_mapping", plan.process_mapping}} {
  if (plan.tolerance == Tolerance::none) return;
  failure_log_file_ = bootstrap::FailureLog::create(plan.size);
  failure_log_.emplace(failure_log_file_, plan.size);
}

void Job::put(const std::string& key, const std::string& value) {
  values_[key] = value;
  if (parent_) parent_->send(Kind::put, {key, value});
}

void Job::get(const std::string& key, std::function<void(const Value&)> answer) {
  for (const auto* store : {&values_, &fetched_})
    if (const auto found = store->find(key); found != store->end()) return answer(found->second);
  if (!parent_) return answer(std::nullopt);
  if (!unanswered_.contains(key)) parent_->send(Kind::get, {key});
  unanswered_[key].push_back(std::move(answer));
}

void Job::take_fetched(const std::string& key, const Value& value) {
  if (value) fetched_[key] = *value;
  if (const auto asked = unanswered_.extract(key))
    for (const auto& answer : asked.mapped()) answer(value);
}

void Job::serve_name(const Words& request, std::function<void(const Value&)> answer) {
  if (parent_) {
    parent_->send(Kind::name_request, request);
    return name_askers_.push_back(std::move(answer));
  }
  const std::string &command = request.at(0), &name = request.at(1);
  if (command == "publish_name")
    return answer(names_.emplace(name, request.at(2)).second ? Value(request[2]) : std::nullopt);
  const auto found = names_.find(name);
  if (found == names_.end()) return answer(std::nullopt);
  answer(found->second);
  if (command == "unpublish_name") names_.erase(found);
}

void Job::take_name_answer(const Value& value) {
  if (name_askers_.empty()) return;
  name_askers_.front()(value);
  name_askers_.pop_front();
}

void Job::enter_barrier(Party party) {
  in_barrier_.insert(party);
  check_barrier_is_full();
}

void Job::excuse(Party party) {
  if (plan_.tolerance == Tolerance::none) return;
  in_barrier_.erase(party);
  excused_.insert(party);
  check_barrier_is_full();
}

void Job::check_barrier_is_full() {
  if (in_barrier_.empty() || in_barrier_.size() + excused_.size() < plan_.here.ranks.size() + plan_.branch_count() ||
      std::exchange(is_barrier_full_, true))
    return;
  if (parent_)
    parent_->send(Kind::all_in_barrier);
  else
    barrier_may_open_ = true;
}

void Job::note_waiting_rank() {
  if (std::exchange(has_waiting_rank_, true)) return;
  if (parent_) parent_->send(Kind::one_in_barrier);
  check_barrier_can_open();
}

bool Job::open_barrier() {
  if (!std::exchange(barrier_may_open_, false)) return false;
  in_barrier_.clear();
  is_barrier_full_ = has_waiting_rank_ = false;
  fetched_.clear();
  return true;
}

void Job::note_departure(const std::string& message) {
  if (first_departure_) return;
  first_departure_ = message;
  if (parent_) parent_->send(Kind::departure, {message});
  check_barrier_can_open();
}

void Job::check_barrier_can_open() {
  if (has_waiting_rank_ && !barrier_may_open_ && first_departure_) fail({exit_status::failed, *first_departure_});
}

void Job::rank_ended(int rank, int wait_status, PmiStage stage, const std::optional<Stack>& crash) {
  const bool was_killed = WIFSIGNALED(wait_status), was_in_mpi = stage == PmiStage::initialized;
  const int status = was_killed ? exit_status::of_signal(WTERMSIG(wait_status)) : WEXITSTATUS(wait_status);
  if (was_killed && WTERMSIG(wait_status) == expected_signal_) fail({status});
  if (status != 0 || was_in_mpi) {
    const std::string message = text("{}: {}{}", plan_.name_of(rank), describe_end(wait_status),
                                     was_in_mpi && !was_killed ? " without calling MPI_Finalize" : "");
    lose({std::to_string(rank)}, {status ? status : exit_status::failed, message}, was_killed || was_in_mpi);
    // In a rank that was told to end, or that went on to MPI_Finalize, it was some child that crashed.
    const int signal = was_killed ? WTERMSIG(wait_status) : 0;
    if (crash && (was_killed ? signal != SIGTERM && signal != expected_signal_ : stage != PmiStage::finalized)) {
      if (plan_.tolerance == Tolerance::full && !failure_ && !tolerated_)
        notices_ += draw_crashes({*crash});
      else
        lookout_.note_crash(*crash);
    }
  } else {
    note_departure(text("{}: exited {}", plan_.name_of(rank),
                        stage == PmiStage::never_initialized ? "without calling MPI_Init, where other ranks wait for it"
                                                             : "while other ranks wait for it in a later MPI_Init"));
  }
  excuse(rank);
}

void Job::note_rank_without_weft(int rank) {
  if (failure_) return;  // It may have been ended before it could.
  const Program& program = plan_.programs[plan_.program_of(rank)];
  if (rank > 0 && plan_.program_of(rank - 1) == plan_.program_of(rank)) return;
  const Environment environment = program.environment_from(plan_.environment);
  for (const settings::Setting* setting : {&settings::profile, &settings::timeline})
    if (const std::string file = environment.get(setting->name).value_or(""); rank == 0 && !file.empty())
      notices_ += text(
          "weft: {} was not written, since {} never started Weft. It may use no MPI, or have another linked "
          "statically\n",
          file, plan_.name_of(rank));
  if (!is_container_runtime(program.command[0]) ||
      lower_case(environment.get(settings::redirect.name).value_or("")) == "off")
    return;
  notices_ += text(
      "weft: {} never reached Weft from its container, so any MPI that it used was the image's. See \"Containers\" in "
      "Weft's manual\n",
      plan_.name_of(rank));
}

void Job::lose(const Words& ranks, const Failure& failure, bool is_forgivable) {
  if (plan_.tolerance == Tolerance::none || failure_) return fail(failure);
  if (plan_.tolerance == Tolerance::full && is_forgivable)
    notices_ += text("weft: {}. The other ranks go on\n", failure.message);
  else
    tolerate(failure);
  note_departure(failure.message);
  report_lost(ranks);
}

void Job::report_lost(const Words& ranks) {
  learn_of_lost(ranks);
  if (parent_) parent_->send(Kind::ranks_lost, ranks);
}

void Job::learn_of_lost(const Words& ranks) {
  for (const std::string& rank : ranks)
    if (failure_log_ && failure_log_->add(parse_integer(rank).value_or(-1))) newly_lost_.push_back(rank);
}

void Job::tolerate(const Failure& failure) {
  if (tolerated_) return;
  tolerated_ = failure;
  if (parent_) parent_->send(Kind::tolerated_failure, {std::to_string(failure.status), failure.message});
}

void Job::conclude() {
  if (parent_) return;
  if (tolerated_) fail(*tolerated_);
  if (failure_log_ && failure_log_->size() == plan_.size) fail({exit_status::failed, "every rank has failed"});
}

void Job::fail(Failure failure) {
  if (failure_) return;
  if (parent_) parent_->send(Kind::failure, {std::to_string(failure.status), failure.message});
  failure_ = std::move(failure);
}

void Job::fail_rank(int rank, int status, std::string_view cause) {
  fail({status, text("{}: {}", plan_.name_of(rank), cause)});
}

}  // namespace weft::tools
