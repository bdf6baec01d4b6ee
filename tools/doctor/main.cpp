// `weft doctor`. It asks the library itself, so that it finds what a rank would.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <span>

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

struct Flags {
  bool wants_json = false;
  std::string report;  // a file, or empty
};

// Nothing if they are wrong, which it has then said.
std::optional<Flags> read_flags(std::span<char*> words) {
  Flags flags;
  for (std::size_t next = 0; next < words.size(); ++next) {
    const std::string_view word = words[next];
    if (word == "--json") {
      flags.wants_json = true;
    } else if (word != "--report") {
      std::fprintf(stderr, "weft: doctor takes only --json and --report FILE, not \"%s\"\n", words[next]);
      return std::nullopt;
    } else if (next + 1 < words.size() && *words[next + 1] && *words[next + 1] != '-') {
      flags.report = words[++next];
    } else {
      std::fputs("weft: doctor needs the name of a file after --report\n", stderr);
      return std::nullopt;
    }
  }
  return flags;
}

void write_report(const std::string& path, const std::string& report) {
  std::FILE* const file = std::fopen(path.c_str(), "w");
  const bool is_written = file && std::fputs(report.c_str(), file) >= 0;
  if (!file || std::fclose(file) != 0 || !is_written) fail_with_errno(text("write {}", printable(path)));
}

int run(const Flags& flags) {
  Findings findings;
  static const std::unique_ptr<bootstrap::Launcher> launcher = connect(findings);
  const Examination job = examine(*launcher, findings, !flags.report.empty());
  const bool is_first = launcher->identity().rank == 0;
  if (is_first) std::fputs((flags.wants_json ? as_json(job) : as_lines(job)).c_str(), stdout);
  if (std::fflush(stdout) != 0) fail_with_errno("write to standard output");
  launcher->fence();
  launcher->finalize();
  // Last, so that a failure leaves no rank waiting.
  if (is_first && !flags.report.empty()) write_report(flags.report, as_report(job));
  return can_run(job) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace weft::doctor

// It ends without destructors, since a network that has failed cannot be closed in good order.
int main(int argc, char** argv) try {
  const auto flags = weft::doctor::read_flags({argv + 1, argv + argc});
  _exit(flags ? weft::doctor::run(*flags) : 2);
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft: doctor: %s\n", error.what());
  _exit(EXIT_FAILURE);
}
