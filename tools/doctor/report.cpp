#include "doctor/report.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/units.hpp"
#include "base/wording.hpp"

namespace weft::doctor {
namespace {

const char* name_of(Verdict verdict) {
  return std::array{"ok", "note", "problem", "fatal"}.at(static_cast<int>(verdict));
}

std::string some_of(std::vector<std::string> hosts) {
  constexpr std::size_t most = 6;
  if (hosts.size() > most + 1) {
    hosts[most] = text("{} more", hosts.size() - most);
    hosts.resize(most + 1);
  }
  return join(hosts, ", ");
}

double microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

std::string table_of(const std::vector<Timing>& timings) {
  if (timings.empty()) return "";
  std::string lines = text("{:34}{:>8}{:>12}{:>10}\n", "Messages, one way", "size", "us", "MB/s");
  for (const auto& [path, bytes, nanoseconds, failure] : timings) {
    const std::string size = bytes >= MiB   ? text("{} MiB", bytes / MiB)
                             : bytes >= KiB ? text("{} KiB", bytes / KiB)
                                            : text("{} B", bytes);
    lines += text("  {:32}{:>8}{:12.2f}{:10}\n", path, size, microseconds(nanoseconds), bytes * 1000 / nanoseconds);
  }
  return lines;
}

// A report leaves the site, so it has none that could admit somebody to a job.
std::vector<std::string> variables_to_report() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view variable = *entry, name = variable.substr(0, variable.find('='));
    const auto begins_it = [&](std::string_view prefix) { return name.starts_with(prefix); };
    if (name.find("KEY") == name.npos && name.find("UUID") == name.npos &&
        std::ranges::any_of(std::array{"WEFT_", "FI_", "PSM2_", "PSM3_", "SLURM_MPI_TYPE"}, begins_it))
      variables.push_back(printable(std::string(variable)));
  }
  std::ranges::sort(variables);
  return variables;
}

}  // namespace

bool can_run(const Examination& job) {
  return std::ranges::count(job.findings, Verdict::fatal, &Finding::verdict) == 0;
}

std::string as_lines(const Examination& job) {
  std::string lines = text("Weft {} on {}\n", WEFT_VERSION, some_of(job.hosts));
  std::vector<std::string> areas;
  for (const Finding& finding : job.findings)
    if (std::ranges::count(areas, finding.area) == 0) areas.push_back(finding.area);
  for (const std::string& area : areas) {
    for (const Finding& finding : job.findings) {
      if (finding.area != area) continue;
      lines += text("  {:8}{}{}: {}\n", name_of(finding.verdict), area,
                    finding.hosts.empty() ? "" : " on " + some_of(finding.hosts), printable(finding.text));
      if (!finding.remedy.empty()) lines += text("  {:8}-> {}\n", "", finding.remedy);
    }
  }
  lines += table_of(job.timings);
  if (!job.odd_hosts.empty())
    lines += text("The odd one{} out: {}\n", job.odd_hosts.size() == 1 ? "" : "s", some_of(job.odd_hosts));
  return lines + (can_run(job) ? "A job can run here.\n" : "A job cannot run here.\n");
}

std::string as_report(const Examination& job) {
  std::string lines = as_lines(job);
  if (!job.links.empty()) lines += "\nLinks, at their best:\n";
  for (const Link& link : job.links)
    lines += text("  {} - {}: {}\n", link.from, link.to,
                  link.failure.empty()
                      ? text("{:.1f} us, {} MB/s", microseconds(link.nanoseconds), link.bytes_per_second / 1'000'000)
                      : printable(link.failure));
  const std::vector<std::string> variables = variables_to_report();
  if (!variables.empty()) lines += text("\nVariables of rank 0:\n  {}\n", join(variables, "\n  "));
  return lines;
}

std::string as_json(const Examination& job) {
  using Json = nlohmann::json;
  Json all{{"format", "weft-doctor"}, {"version", 1},       {"weft", WEFT_VERSION},       {"can_run", can_run(job)},
           {"ranks", job.ranks},      {"hosts", job.hosts}, {"odd_hosts", job.odd_hosts}, {"links", Json::array()}};
  for (const Finding& finding : job.findings)
    all["findings"].push_back({{"area", finding.area},
                               {"verdict", name_of(finding.verdict)},
                               {"text", finding.text},
                               {"remedy", finding.remedy},
                               {"hosts", finding.hosts.empty() ? job.hosts : finding.hosts}});
  for (const Link& link : job.links)
    all["links"].push_back({{"from", link.from},
                            {"to", link.to},
                            {"failure", link.failure},
                            {"nanoseconds", link.nanoseconds},
                            {"bytes_per_second", link.bytes_per_second}});
  for (const Timing& timing : job.timings)
    all["timings"].push_back({{"path", timing.path}, {"bytes", timing.bytes}, {"nanoseconds", timing.nanoseconds}});
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace weft::doctor
