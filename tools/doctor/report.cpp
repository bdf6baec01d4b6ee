#include "doctor/report.hpp"

#include <nlohmann/json.hpp>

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
  if (!job.odd_hosts.empty())
    lines += text("The odd one{} out: {}\n", job.odd_hosts.size() == 1 ? "" : "s", some_of(job.odd_hosts));
  return lines + (can_run(job) ? "A job can run here.\n" : "A job cannot run here.\n");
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
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace weft::doctor
