#include "transport/ofi/agreement.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "base/hex.hpp"
#include "base/host.hpp"
#include "transport/ofi/address_probe.hpp"

namespace weft::transport::ofi {
namespace {

constexpr std::chrono::seconds probe_limit(10);

// Any text can be put, in hexadecimal.
void put_text(bootstrap::Launcher& launcher, const char* key, const std::string& value) {
  launcher.put(key, "x" + to_hex(value));
}

std::string get_text(bootstrap::Launcher& launcher, int rank, const char* key) {
  return from_hex(launcher.get(rank, key).substr(1));
}

// What a node has to offer. It travels as lines.
struct Report {
  std::string host, major_version, library, problems;
  std::vector<std::string> providers;

  std::string to_lines() const {
    std::string lines = text("{}\n{}\n{}\n{}\n", host, major_version, library, problems);
    for (const std::string& provider : providers) lines += provider + "\n";
    return lines;
  }
  static Report from_lines(const std::string& lines) {
    Report report;
    std::istringstream stream(lines);
    for (std::string* line : {&report.host, &report.major_version, &report.library, &report.problems})
      std::getline(stream, *line);
    for (std::string provider; std::getline(stream, provider);) report.providers.push_back(provider);
    return report;
  }
  bool has(const std::string& provider) const {
    return std::find(providers.begin(), providers.end(), provider) != providers.end();
  }
};

// Versions 1 and 2 claim one protocol, but hang on each other's large messages.
void require_same_version(const Report& first, const Report& other) {
  if (first.major_version != other.major_version)
    fail(ErrorClass::other,
         "{} has version {} of libfabric ({}) but {} has version {} ({}). Name one file for all in {}", first.host,
         first.major_version, first.library, other.host, other.major_version, other.library, settings::libfabric.name);
}

std::string choose_provider(bootstrap::Launcher& launcher, const Placement& placement) {
  const Report first = Report::from_lines(get_text(launcher, 0, "providers"));
  std::vector<std::string> common = first.providers;
  std::string obstacle;  // to the use of fast hardware
  for (int node = 0; node < placement.node_count(); ++node) {
    const Report report = Report::from_lines(get_text(launcher, placement.leader_of(node), "providers"));
    require_same_version(first, report);
    if (obstacle.empty() && !report.problems.empty()) obstacle = text("on {}, {}", report.host, report.problems);
    if (obstacle.empty() && !common.empty() && !report.has(common[0]))
      obstacle = text("{} lacks {}", report.host, common[0]);
    if (obstacle.empty() && !report.providers.empty() && !uses_ip(report.providers[0]) &&
        std::find(common.begin(), common.end(), report.providers[0]) == common.end())
      obstacle = text("only some nodes, such as {}, have {}", report.host, report.providers[0]);
    std::erase_if(common, [&](const std::string& provider) { return !report.has(provider); });
    if (common.empty()) {
      const char* chosen = std::getenv("FI_PROVIDER");
      fail(ErrorClass::other, "libfabric has no usable provider{} that {} shares with the other nodes{}",
           chosen ? text(" within FI_PROVIDER={}", chosen) : "", report.host, obstacle.empty() ? "" : ": " + obstacle);
    }
  }
  if (uses_ip(common[0]) && !obstacle.empty() && !std::getenv("FI_PROVIDER"))
    std::fputs(text("weft: this job uses the slow provider {}: {}. Set FI_PROVIDER to accept that silently.\n",
                    common[0], obstacle)
                   .c_str(),
               stderr);
  return common[0];
}

std::string probe_own_address(bootstrap::Launcher& launcher, const Placement& placement, const AddressProbe& probe) {
  const int nodes = placement.node_count();
  const int next = placement.leader_of((placement.own_node() + 1) % nodes);
  const int previous = placement.leader_of((placement.own_node() + nodes - 1) % nodes);
  const auto host_of = [&](int rank) { return Report::from_lines(get_text(launcher, rank, "providers")).host; };
  const AddressProbe::Result result = probe.run(get_text(launcher, next, "invitation"), probe_limit);
  if (!result.failures.empty())
    fail(ErrorClass::other,
         "cannot reach rank {} on {} at any of its addresses: {}. Check the firewall, or name an interface in "
         "FI_TCP_IFACE",
         next, host_of(next), result.failures);
  if (!result.own_address)
    fail(ErrorClass::other, "rank {} on {} has not reached this node at any of its addresses", previous,
         host_of(previous));
  return *result.own_address;
}

std::string agree_on_address(bootstrap::Launcher& launcher, const Placement& placement,
                             const std::vector<std::string>& addresses) {
  if (placement.node_count() == 1) return addresses[0];
  std::optional<AddressProbe> probe;
  if (placement.is_leader()) put_text(launcher, "invitation", probe.emplace(addresses).invitation());
  launcher.fence();
  if (probe) put_text(launcher, "ip", probe_own_address(launcher, placement, *probe));
  launcher.fence();
  return get_text(launcher, placement.residents()[0], "ip");
}

}  // namespace

fi_info& agree_on_network(bootstrap::Launcher& launcher, const Placement& placement, const Providers& providers) {
  if (placement.is_leader()) {
    Report report{host_name(), std::to_string(providers.library().major_version()), providers.library().path()};
    report.providers = providers.usable(report.problems);
    put_text(launcher, "providers", report.to_lines());
  }
  launcher.fence();
  if (placement.self() == 0) put_text(launcher, "provider", choose_provider(launcher, placement));
  launcher.fence();
  const std::string provider = get_text(launcher, 0, "provider");
  if (!uses_ip(provider)) return providers.nearest_card(provider, placement.resident_of(placement.self()));
  const std::vector<std::string> addresses = providers.ip_addresses(provider, placement.node_count() > 1);
  return providers.at_ip_address(provider, agree_on_address(launcher, placement, addresses));
}

}  // namespace weft::transport::ofi
