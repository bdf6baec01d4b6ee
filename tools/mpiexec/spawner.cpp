#include "mpiexec/spawner.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstring>

#include "bootstrap/environment.hpp"
#include "common/paths.hpp"
#include "common/redirection.hpp"
#include "common/words.hpp"
#include "mpiexec/rank_variables.hpp"
#include "redirect/crash.hpp"
#include "redirect/sonames.hpp"

namespace weft::tools {
namespace {

// All that the child needs. It borrows the parent's memory until exec, so it must not allocate.
struct Child {
  const Executable& executable;
  std::vector<char*> arguments, environment;
  const std::string& working_directory;
  std::vector<cpu_set_t> affinity;
  const MemoryBinding& memory;
  std::optional<int> file_mask;
  int input, output, errors, pmi_socket, pmi_number;
  const sigset_t& signal_mask;
  const rlimit& descriptor_limit;
  pid_t parent = getpid();
  int error = 0, memory_error = 0;
};

int run_child(void* argument) {
  Child& child = *static_cast<Child*>(argument);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != child.parent) return exit_status::failed;
  setpgid(0, 0);
  dup2(child.input, STDIN_FILENO);
  dup2(child.output, STDOUT_FILENO);
  dup2(child.errors, STDERR_FILENO);
  dup2(child.pmi_socket, child.pmi_number);
  setrlimit(RLIMIT_NOFILE, &child.descriptor_limit);
  // Where a sandbox forbids binding, the job still runs.
  if (!child.affinity.empty()) sched_setaffinity(0, child.affinity.size() * sizeof(cpu_set_t), child.affinity.data());
  if (!child.memory.apply()) {
    child.memory_error = errno;
    return exit_status::failed;
  }
  if (child.file_mask) umask(*child.file_mask);
  sigprocmask(SIG_SETMASK, &child.signal_mask, nullptr);
  if (child.working_directory.empty() || chdir(child.working_directory.c_str()) == 0)
    child.executable.execute(child.arguments.data(), child.environment.data());
  child.error = errno;
  return exit_status::cannot_execute;
}

// As posix_spawn does it, which has no way to set affinity or a death signal.
pid_t start(Child& child) {
  const size_t stack_size = (64 << 10) + child.arguments.size() * sizeof(char*);
  std::vector<std::max_align_t> stack(stack_size / sizeof(std::max_align_t));
  const pid_t id = clone(run_child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
  if (id < 0) fail_with_errno("make a process");
  if (child.memory_error) fail(ErrorClass::other, "cannot bind its memory: {}", std::strerror(child.memory_error));
  if (child.error) throw child.executable.failure_to_execute(child.error);
  return id;
}

std::vector<cpu_set_t> affinity_mask(const Cpus& cpus) {
  std::vector<cpu_set_t> mask(cpus.empty() ? 0 : cpus.back() / CPU_SETSIZE + 1);
  for (const int cpu : cpus) CPU_SET(cpu % CPU_SETSIZE, &mask[cpu / CPU_SETSIZE]);
  return mask;
}

void check_working_directory(const std::string& folder) {
  if (!folder.empty() && access((folder + "/.").c_str(), X_OK) != 0)
    fail_with_errno(text("use {} as the working directory", folder));
}

}  // namespace

rlimit raise_descriptor_limit(size_t count, std::string_view what) {
  rlimit initial{};
  getrlimit(RLIMIT_NOFILE, &initial);
  const size_t needed = 3 * count + 16;
  if (needed > initial.rlim_max)
    stop(exit_status::failed, "{} {} need {} open files, but the hard limit is {}. Raise it with ulimit -Hn", count,
         what, needed, initial.rlim_max);
  const rlimit raised{initial.rlim_max, initial.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return initial;
}

Spawner::Spawner(const Plan& plan, const Inheritance& inheritance, const std::string& listener)
    : plan_(plan),
      listener_(listener),
      inheritance_(inheritance),
      initial_descriptor_limit_(raise_descriptor_limit(plan.here.ranks.size(), "ranks")),
      null_device_(open("/dev/null", O_RDONLY | O_CLOEXEC)) {
  if (!null_device_.is_open()) fail_with_errno("open /dev/null");
  for (const int rank : plan.here.ranks)
    if (const int program = plan.program_of(rank); !programs_.contains(program))
      programs_.emplace(program, prepare(plan.programs[program]));
}

Spawner::Prepared Spawner::prepare(const Program& program) const {
  check_working_directory(program.working_directory.empty() ? plan_.launchers_folder : program.working_directory);
  Environment environment = program.environment_from(inheritance_.environment);
  Environment searched = environment.get("PATH") ? environment : inheritance_.environment;
  if (!program.search_path.empty())
    searched.set("PATH", join(split(program.search_path + ":" + searched.get("PATH").value_or(""), ':'), ":"));
  const Executable executable = find_executable(program.command[0], searched, program.working_directory);
  redirect_to_weft(executable, environment);
  if (!program.working_directory.empty()) environment.set("PWD", program.working_directory);
  // An outer launcher's variables would describe the wrong job.
  for (const char* name : {"PMI_PORT", "PMI_ID", "PMI_JOBID", "PMI_SPAWNED", "PMIX_NAMESPACE", "PMIX_RANK"})
    environment.unset(name);
  for (const char* name : {"PMI_FD", redirect::launcher_variable})
    environment.set(name, std::to_string(null_device_.number()));
  environment.set(bootstrap::listener_variable, text("{}@{}", null_device_.number(), listener_));
  environment.unset(redirect::crash_variable);
  return {executable, environment};
}

Spawner::Process Spawner::spawn(int rank, int local_rank, const Cpus& cpus, const MemoryBinding& memory,
                                const Environment& own_variables, const Output::RankEnds& streams) const {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail_with_errno("make a socket");
  Descriptor own_end(ends[0]);
  const Descriptor ranks_end(ends[1]);

  const Program& program = plan_.programs[plan_.program_of(rank)];
  const Prepared& prepared = programs_.at(plan_.program_of(rank));
  Environment environment = prepared.environment;
  environment.update(own_variables);
  set_rank_variables(environment, rank, plan_.size, local_rank, static_cast<int>(plan_.here.ranks.size()));
  if (plan_.shows_crashes) environment.set(redirect::crash_variable, text("{}@{}", rank, listener_));
  Child child{.executable = prepared.executable,
              .arguments = c_array(program.command),
              .environment = c_array(environment.entries()),
              .working_directory = program.working_directory,
              .affinity = affinity_mask(cpus),
              .memory = memory,
              .file_mask = program.file_mask,
              .input = rank == plan_.input_rank ? inheritance_.input : null_device_.number(),
              .output = streams.output.number(),
              .errors = streams.errors.number(),
              .pmi_socket = ranks_end.number(),
              .pmi_number = null_device_.number(),
              .signal_mask = inheritance_.signal_mask,
              .descriptor_limit = initial_descriptor_limit_};
  return {start(child), std::move(own_end)};
}

std::string Spawner::executable_of(int program) const {
  return absolute_path(programs_.at(program).executable.path, plan_.programs[program].working_directory);
}

}  // namespace weft::tools
