// The variables by which launchers make themselves known, and what a task does when they lead nowhere.
#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::bootstrap {

// Tells a spawned job where its parent is.
inline constexpr char parent_variable[] = "_WEFT_PARENT";
// Weft's mpiexec sets this to FD@NAME: the PMI_FD that it gave, and the abstract Unix socket that can stand in for it.
inline constexpr char listener_variable[] = "_WEFT_PMI_LISTENER";
// Tells a spawned job's mpiexec that its parent has disconnected.
inline int detach_signal() { return SIGRTMIN + 1; }

// Empty if unset.
std::string variable(const char* name);
// These fail with the value and what it is for.
int to_number(std::string_view word, std::string_view what);
int number_in_variable(const char* name);

// Variables that, together, tell one task of one job from all others. The first says that the launcher is there.
using TaskVariables = std::vector<const char*>;

inline const TaskVariables pmi_port_task{"PMI_PORT", "PMI_ID"};
inline const TaskVariables pmix_task{"PMIX_NAMESPACE", "PMIX_RANK"};
inline const TaskVariables pals_task{"PALS_RANKID", "PALS_APID"};
inline const TaskVariables alps_task{"ALPS_APP_PE", "ALPS_APP_ID"};

// A rank's children inherit its variables but are not that task, whereas a launcher that it runs sets new ones.
// So a rank leaves a note of the values that it has answered to.
void claim_tasks();
bool is_unclaimed(const TaskVariables& task);
// Whether a rank started this process, with no launcher between them.
bool is_child_of_rank();

// What a launcher says of the job, apart from any way to connect.
struct Announcement {
  const char* launcher;
  const char* advice;
  int rank;
  std::optional<int> size;

  // "srun started 8 tasks"
  std::string summary() const;
};

std::optional<Announcement> find_announcement();

// For an obstacle that every task meets: rank 0 fails with the message, and the others exit in silence.
[[noreturn]] void refuse(int rank, const std::string& message);

}  // namespace weft::bootstrap
