#include "mpiexec/launch_template.hpp"

#include <unistd.h>

#include "base/settings.hpp"
#include "common/executable.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "mpiexec/pattern.hpp"
#include "mpiexec/rank_variables.hpp"

namespace weft::tools {
namespace {

Words hosts_of(const Plan& plan) {
  Words hosts;
  if (!plan.here.ranks.empty()) hosts.push_back(plan.here.host);
  for (const Share& share : plan.below) hosts.push_back(share.host);
  return hosts;
}

std::string fill_in_job(std::string_view word, const Plan& plan) {
  const Words hosts = hosts_of(plan);
  return fill_in(word,
                 {{'N', std::to_string(plan.size)},
                  {'M', std::to_string(hosts.size())},
                  {'H', join(hosts, ",")},
                  {'D', has_field(word, "D") ? current_folder() : ""}},
                 "besides the word %C, a launch template");
}

}  // namespace

void launch_by_template(const std::string& command_template, const Plan& plan) {
  const Words words = split_command(command_template);
  if (std::count(words.begin(), words.end(), "%C") != 1)
    stop(exit_status::usage, "the launch template \"{}\" must have the word %C once, for the program",
         command_template);
  if (plan.programs.size() > 1) stop(exit_status::usage, "a launch template starts one program, not several");
  const Program& program = plan.programs[0];

  Words command;
  for (const std::string& word : words) {
    if (word == "%C") {
      command.insert(command.end(), {installation_prefix() + "/bin/weft", "exec"});
      command.insert(command.end(), program.command.begin(), program.command.end());
    } else {
      command.push_back(fill_in_job(word, plan));
    }
  }
  const Executable launcher = find_executable(command[0], plan.environment);
  Environment environment = program.environment_from(plan.environment);
  // The template may name an mpiexec, which must not follow it again.
  environment.unset(settings::launch_template.name);
  unset_rank_variables(environment);
  // Unless told otherwise, many an srun gives its tasks no way to find each other.
  if (!environment.get("SLURM_MPI_TYPE")) environment.set("SLURM_MPI_TYPE", "pmi2");
  if (!program.working_directory.empty()) {
    if (chdir(program.working_directory.c_str()) != 0)
      fail_with_errno(text("use {} as the working directory", program.working_directory));
    environment.set("PWD", program.working_directory);
  }
  become(launcher, command, environment);
}

}  // namespace weft::tools
