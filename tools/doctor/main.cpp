// `weft doctor`. It asks the library itself, so that it finds what a rank would.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/settings.hpp"
#include "doctor/report.hpp"

namespace weft::doctor {
namespace {

// If the launcher is of no use, the host is still examined.
std::unique_ptr<bootstrap::Launcher> connect(Findings& findings) try {
  const std::string protocol = bootstrap::offered_protocol();
  auto launcher = bootstrap::connect_to_launcher();
  const char* who = launcher->identity().job_name.empty() ? "the launcher" : "Weft's mpiexec";
  findings.push_back({"launcher", Verdict::ok,
                      protocol.empty() ? "none: run `mpiexec weft doctor` or `srun weft doctor` to test a whole job"
                                       : text("{} answers through {}", who, protocol)});
  return launcher;
} catch (const Error& error) {
  // Such a message has the cause, and then perhaps the way out.
  const std::string message = error.what();
  const std::size_t stop = message.find(". ");
  findings.push_back(
      {"launcher", Verdict::fatal, message.substr(0, stop),
       stop == std::string::npos ? "Correct that, or use Weft's mpiexec." : message.substr(stop + 2) + "."});
  setenv(settings::pmi.name, "off", 1);
  auto alone = bootstrap::connect_to_launcher();
  unsetenv(settings::pmi.name);
  return alone;
}

int run(bool wants_json) {
  Findings findings;
  static const std::unique_ptr<bootstrap::Launcher> launcher = connect(findings);
  const Examination job = examine(*launcher, findings);
  if (launcher->identity().rank == 0) std::fputs((wants_json ? as_json(job) : as_lines(job)).c_str(), stdout);
  if (std::fflush(stdout) != 0) fail_with_errno("write to standard output");
  launcher->fence();
  launcher->finalize();
  return can_run(job) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace weft::doctor

// It ends without destructors, since a network that has failed cannot be closed in good order.
int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1] != std::string_view("--json"))) {
    std::fprintf(stderr, "weft: doctor takes only --json, not \"%s\"\n", argv[argc - 1]);
    return 2;
  }
  _exit(weft::doctor::run(argc == 2));
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft: doctor: %s\n", error.what());
  _exit(EXIT_FAILURE);
}
