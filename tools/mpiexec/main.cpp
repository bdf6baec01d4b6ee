// mpiexec: the command line becomes Options, those a Plan, and a supervisor runs the plan under a guardian.
// On each other host the same program runs as an agent, whose supervisor gets its plan from the host above.

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/families.hpp"
#include "base/wording.hpp"
#include "bootstrap/environment.hpp"
#include "mpiexec/binding.hpp"
#include "mpiexec/command/options.hpp"
#include "mpiexec/debugging/mpir.hpp"
#include "mpiexec/launch_template.hpp"
#include "mpiexec/node.hpp"
#include "mpiexec/supervisor.hpp"
#include "mpiexec/tree/agent.hpp"
#include "mpiexec/tree/starter.hpp"

namespace weft::tools {
namespace {

// Tools take the family from this, so it names only the one that the compiler wrappers build for.
constexpr char version_text[] =
    "mpiexec (Weft) " WEFT_VERSION "\nIts compiler wrappers build for the ABI of MPICH " WEFT_MPICH_RELEASE
    ", and it takes HYDRA's flags.\n";

// Otherwise a pipe or socket could take the number of a standard stream that the caller has closed.
void open_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) fail_with_errno("open /dev/null");
}

void report_slots(const Plan& plan) {
  for (const Host& host : plan.offered)
    std::fputs(text("weft: {} has {}\n", host.name, counted(*host.slots, "slot")).c_str(), stderr);
}

// Takes every host to be like this one.
std::string foresee_bindings(const Plan& plan, Topology& topology) {
  Words lines(plan.size);
  std::vector<Share> shares = plan.below;
  shares.push_back(plan.here);
  for (const Share& share : shares) {
    const std::vector<Cpus> bindings = bind_share(plan.binding, share, topology);
    for (int local = 0; const int rank : share.ranks) {
      lines[rank] = report_binding(rank, share.host, bindings[local], {plan.binding, local, bindings[local], topology});
      ++local;
    }
  }
  return join(lines, "");
}

int launch(const Options& options) {
  Topology topology;
  Plan plan = make_plan(options, topology);
  if (options.report_slots) report_slots(plan);
  if (!options.starts_ranks) {
    print(foresee_bindings(plan, topology));
    return EXIT_SUCCESS;
  }
  if (!options.launch_template.empty()) launch_by_template(options.launch_template, plan);
  plan.waits_for_debugger = prepare_for_debuggers();
  return run_guarded([&](const Signals& signals) { return supervise(plan, topology, signals, nullptr); });
}

int run(const Words& arguments) {
  open_standard_streams();
  // A spawned job ends with the rank that has spawned it, until that disconnects.
  if (std::getenv(bootstrap::parent_variable)) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (!arguments.empty() && arguments[0] == agent_flag) return act_as_agent({arguments.begin() + 1, arguments.end()});
  const bool is_mpirun_rsh = std::string_view(program_invocation_short_name) == "mpirun_rsh";
  const Options options = parse_options(arguments, is_mpirun_rsh ? Dialect::mpirun_rsh : Dialect::mpiexec);
  if (options.action == Options::Action::launch) return launch(options);
  print(options.action == Options::Action::show_help ? help_text() : version_text);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace weft::tools

int main(int argc, char** argv) { return weft::tools::run_tool(argc, argv, weft::tools::run); }
