#include "bootstrap/environment.hpp"

#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/wording.hpp"

namespace weft::bootstrap {
namespace {

constexpr const char* claims_variable = "_WEFT_CLAIMED_TASKS";

struct Announcer {
  const char* launcher;
  const char* advice;
  // The first is the rank.
  TaskVariables task;
  const char* size;
};

// Those that run inside other launchers' jobs come first. A batch script has SLURM_PROCID but no step.
const Announcer announcers[] = {
    {"Flux", "Add -o pmi=simple", {"FLUX_TASK_RANK", "FLUX_JOB_ID"}, "FLUX_JOB_SIZE"},
    {"Open MPI's mpirun", "Use Weft's mpiexec", {"OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE"}, "OMPI_COMM_WORLD_SIZE"},
    {"jsrun", "Use Weft's mpiexec", {"JSM_NAMESPACE_RANK", "PMIX_NAMESPACE"}, "JSM_NAMESPACE_SIZE"},
    {"srun", "Add --mpi=pmi2 or --mpi=pmix", {"SLURM_PROCID", "SLURM_JOB_ID", "SLURM_STEP_ID"}, "SLURM_STEP_NUM_TASKS"},
    {"PALS", "Add --pmi=pmix, or load the cray-pmi module", pals_task, nullptr},
    {"aprun", "Load Cray's pmi module", alps_task, nullptr},
    {"the launcher", "Let PMI_FD reach the program, or use Weft's mpiexec", {"PMI_RANK", "PMI_FD"}, "PMI_SIZE"},
};

// For scripts' sake Weft's mpiexec gives the rank under these launchers' names too, but never a job's id.
bool is_alias(const TaskVariables& task) {
  const std::string_view rank = task.front();
  return (rank == "OMPI_COMM_WORLD_RANK" || rank == "PALS_RANKID") && variable(task[1]).empty() &&
         !variable(listener_variable).empty();
}

std::string claim_on(const TaskVariables& task) {
  if (variable(task.front()).empty() || is_alias(task)) return "";
  std::string claim = text("[{}", task.front());
  for (const char* name : task) claim += ":" + variable(name);
  return claim + "]";
}

std::string claims_on_all_tasks() {
  std::string claims = "tasks" + claim_on(pmi_port_task) + claim_on(pmix_task);
  for (const Announcer& announcer : announcers) claims += claim_on(announcer.task);
  return claims;
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

int to_number(std::string_view word, std::string_view what) {
  int number = 0;
  const auto result = std::from_chars(word.begin(), word.end(), number);
  if (result.ec != std::errc() || result.ptr != word.end())
    fail(ErrorClass::other, "the launcher gave \"{}\" for {}, which is not a number", word, what);
  return number;
}

int number_in_variable(const char* name) {
  if (!std::getenv(name)) fail(ErrorClass::other, "the launcher did not set {}", name);
  return to_number(variable(name), name);
}

void claim_tasks() {
  // Other MPI libraries heed this too, and the descriptor's number may be reused.
  if (std::getenv("PMI_FD")) setenv("PMI_FD", "-1", 1);
  setenv(claims_variable, claims_on_all_tasks().c_str(), 1);
}

bool is_unclaimed(const TaskVariables& task) {
  const std::string claim = claim_on(task);
  return !claim.empty() && variable(claims_variable).find(claim) == std::string::npos;
}

bool is_child_of_rank() { return variable(claims_variable) == claims_on_all_tasks(); }

std::string Announcement::summary() const {
  if (!size) return text("{} started this job", launcher);
  return text("{} started {}", launcher, counted(*size, "task"));
}

std::optional<Announcement> find_announcement() {
  for (const Announcer& announcer : announcers) {
    if (!is_unclaimed(announcer.task) || (announcer.size && variable(announcer.size).empty())) continue;
    return Announcement{announcer.launcher, announcer.advice, number_in_variable(announcer.task.front()),
                        announcer.size ? std::optional(number_in_variable(announcer.size)) : std::nullopt};
  }
  return std::nullopt;
}

void refuse(int rank, const std::string& message) {
  if (rank == 0) throw Error(ErrorClass::other, message);
  std::fflush(nullptr);
  // The first exit may end the job, so rank 0 gets time to speak.
  sleep(2);
  _exit(1);
}

}  // namespace weft::bootstrap
