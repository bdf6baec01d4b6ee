#include "mpiexec/job.hpp"

#include <sys/wait.h>

#include <cstring>

namespace weft::tools {

std::string describe_end(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return text("exited with status {}", WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  return text("killed by signal {} ({}){}", signal, strsignal(signal),
              signal == SIGKILL ? ", which the kernel also sends when memory runs out" : "");
}

Job::Job(const Plan& plan, Link* parent)
    : plan_(plan), parent_(parent), values_{{"PMI_process_mapping", plan.process_mapping}} {}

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

void Job::enter_barrier() {
  note_waiting_rank();
  if (++in_barrier_ < plan_.here.ranks.size() + plan_.branch_count()) return;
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
  in_barrier_ = 0;
  has_waiting_rank_ = false;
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

void Job::rank_ended(int rank, int wait_status, PmiStage stage) {
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    if (signal == expected_signal_) fail({exit_status::of_signal(signal)});
    return lose_rank(rank, exit_status::of_signal(signal), describe_end(wait_status));
  }
  const int status = WEXITSTATUS(wait_status);
  if (stage == PmiStage::initialized) {
    lose_rank(rank, status ? status : exit_status::failed, describe_end(wait_status) + " without calling MPI_Finalize");
  } else if (status != 0) {
    lose_rank(rank, status, describe_end(wait_status));
  } else {
    note_departure(text("{}: exited {}", plan_.name_of(rank),
                        stage == PmiStage::never_initialized ? "without calling MPI_Init, where other ranks wait for it"
                                                             : "while other ranks wait for it in a later MPI_Init"));
  }
}

void Job::lose_rank(int rank, int status, std::string_view cause) {
  if (!plan_.outlives_failures) return fail_rank(rank, status, cause);
  const Failure failure{status, text("{}: {}", plan_.name_of(rank), cause)};
  tolerate(failure);
  note_departure(failure.message);
}

void Job::tolerate(const Failure& failure) {
  if (tolerated_) return;
  tolerated_ = failure;
  if (parent_) parent_->send(Kind::tolerated_failure, {std::to_string(failure.status), failure.message});
}

void Job::conclude() {
  if (tolerated_ && !parent_) fail(*tolerated_);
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
