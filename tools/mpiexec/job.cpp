#include "mpiexec/job.hpp"

#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

namespace weft::tools {
namespace {

// Process ids repeat between containers that share a network, where ranks make socket names from this one.
std::string unique_name() {
  uint64_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = time(nullptr);
  return text("weft_{}_{:x}", getpid(), random);
}

}  // namespace

Job::Job(const Plan& plan) : plan_(plan), name_(unique_name()) { put("PMI_process_mapping", plan.process_mapping()); }

std::optional<std::string> Job::get(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

void Job::enter_barrier() {
  ++in_barrier_;
  check_barrier_can_open();
}

bool Job::open_barrier() {
  if (in_barrier_ < plan_.size()) return false;
  in_barrier_ = 0;
  return true;
}

void Job::check_barrier_can_open() {
  if (in_barrier_ == 0 || !first_to_leave_) return;
  const auto [rank, stage] = *first_to_leave_;
  fail_rank(rank, exit_status::failed,
            stage == PmiStage::never_initialized ? "exited without calling MPI_Init, where other ranks wait for it"
                                                 : "exited while other ranks wait for it in a later MPI_Init");
}

void Job::rank_ended(int rank, int wait_status, PmiStage stage) {
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    if (signal == expected_signal_) fail({exit_status::of_signal(signal)});
    fail_rank(rank, exit_status::of_signal(signal),
              text("killed by signal {} ({}){}", signal, strsignal(signal),
                   signal == SIGKILL ? ", which the kernel also sends when memory runs out" : ""));
    return;
  }
  const int status = WEXITSTATUS(wait_status);
  if (stage == PmiStage::initialized) {
    fail_rank(rank, status ? status : exit_status::failed,
              text("exited with status {} without calling MPI_Finalize", status));
  } else if (status != 0) {
    fail_rank(rank, status, text("exited with status {}", status));
  } else if (!first_to_leave_) {
    first_to_leave_ = {rank, stage};
    check_barrier_can_open();
  }
}

void Job::fail(Failure failure) {
  if (!failure_) failure_ = std::move(failure);
}

void Job::fail_rank(int rank, int status, std::string_view cause) {
  fail({status, text("{}: {}", plan_.name_of(rank), cause)});
}

}  // namespace weft::tools
