// mpiexec: the command line becomes Options, those a Plan, and a supervisor runs the plan under a guardian.

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "mpiexec/options.hpp"
#include "mpiexec/supervisor.hpp"

namespace weft::tools {
namespace {

// Otherwise a pipe or socket could take the number of a standard stream that the caller has closed.
void open_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) fail_with_errno("open /dev/null");
}

int launch(const Options& options) {
  open_standard_streams();
  Topology topology;
  const Plan plan = make_plan(options, topology);
  return run_guarded([&](const Signals& signals) { return supervise(plan, topology, signals); });
}

int run(const Words& arguments) {
  const Options options = parse_options(arguments);
  if (options.action == Options::Action::launch) return launch(options);
  print(options.action == Options::Action::show_help ? help_text() : "mpiexec (Weft) " WEFT_VERSION "\n");
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace weft::tools

int main(int argc, char** argv) { return weft::tools::run_tool(argc, argv, weft::tools::run); }
