// The checks of libfabric and the network cards.
#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/random.hpp"
#include "base/wording.hpp"
#include "bootstrap/environment.hpp"
#include "doctor/card_test.hpp"
#include "doctor/gpus.hpp"
#include "transport/ofi/locked_memory.hpp"
#include "transport/ofi/provider_setup.hpp"
#include "transport/ofi/providers.hpp"
#include "transport/ofi/traits.hpp"

namespace weft::doctor {
namespace {

namespace ofi = transport::ofi;

constexpr char raise_limit[] = "Run `ulimit -l unlimited`, or ask for that as the batch system's default.";

// Cards that all reach the first reach each other. A failure ends the test, since its endpoints stay open and pinned.
bool check_messages(Findings& findings, const ofi::Library& library, const std::vector<ofi::Card>& cards,
                    bool can_open_two, Verdict if_failed) {
  std::vector<std::string> names;
  for (const ofi::Card& card : cards) {
    const std::string name = names.emplace_back(ofi::describe(*card.info));
    std::string path = "through " + name, failure = test_cards(library, *card.info, *card.info);
    if (failure.empty() && names.size() > 1 && can_open_two) {
      path = text("between {} and {}", names[0], name);
      failure = test_cards(library, *cards[0].info, *card.info);
    }
    if (failure.empty()) continue;
    findings.push_back(
        {"cards", if_failed, text("a message {} fails: {}", path, failure),
         "Check the card's link, or name the good cards in the provider's variable, such as FI_VERBS_IFACE."});
    return false;
  }
  findings.push_back(
      {"cards", Verdict::ok,
       text("messages pass through {}{}", names.size() > 1 && can_open_two ? "and between " : "", join(names, ", "))});
  return true;
}

// Returns whether two endpoints fit in the limit.
bool check_locked_memory(Findings& findings, const ofi::Inspection& inspection, const fi_info& card) {
  if (!inspection.is_limited) {
    findings.push_back({"cards", Verdict::ok, "no limit on locked memory binds them"});
    return true;
  }
  const std::int64_t limit = ofi::locked_memory_limit(), pinned = ofi::pinned_by_provider(card);
  const std::int64_t budget = ofi::pinning_budget_for(card, limit);
  const std::string shares =
      text("{}, which leaves a rank {} KiB for its messages and windows", ofi::describe_limit(limit), budget / KiB);
  if (budget >= 1024 * MiB)
    findings.push_back({"cards", Verdict::ok, shares});
  else
    findings.push_back({"cards", Verdict::problem, shares + ". Larger ones go in pieces, or are copied", raise_limit});
  return limit >= 2 * pinned + MiB / 2;
}

void check_cards(Findings& findings, const ofi::Providers& providers, const std::string& provider, Verdict if_failed) {
  const ofi::Inspection& inspection = providers.inspect(provider);
  if (!inspection.problem.empty())
    findings.push_back({"cards", Verdict::problem, "ranks leave out " + inspection.problem, "Repair that card."});
  const std::vector<ofi::Card> all = providers.cards_of(inspection);
  const bool can_open_two =
      check_locked_memory(findings, inspection, *all[0].info) && ofi::traits_of(provider).allows_more_endpoints;
  // A job takes the first network, unless another of its hosts lacks that.
  for (const ofi::NetworkName& network : inspection.networks) {
    const std::vector<ofi::Card> cards = ofi::cards_on(all, network);
    const bool is_first = network == inspection.networks[0];
    if (!is_first)
      findings.push_back({"cards", Verdict::note,
                          text("{} is on another network than {}, and a job uses only one",
                               ofi::describe(*cards[0].info), ofi::describe(*all[0].info))});
    if (!check_messages(findings, providers.library(), cards, can_open_two, is_first ? if_failed : Verdict::problem))
      return;
  }
}

void check_providers(Findings& findings, const ofi::Library& library, Verdict if_none) {
  const ofi::Providers providers(library);
  std::string problems;
  const std::vector<std::string> usable = providers.usable(problems);
  const std::string chosen = bootstrap::variable("FI_PROVIDER");
  if (!problems.empty())
    findings.push_back({"network", Verdict::problem, "a fast network cannot be used: " + problems,
                        problems.find(ofi::describe_limit(ofi::locked_memory_limit())) != std::string::npos
                            ? raise_limit
                            : text("Name the system's own libfabric in {}, and run inside a job of the batch system.",
                                   settings::libfabric.name)});
  if (usable.empty())
    return findings.push_back(
        {"network", if_none,
         chosen.empty() ? "it has no usable provider" : "it has no usable provider within FI_PROVIDER=" + chosen,
         text("Unset FI_PROVIDER, or name another libfabric in {}.", settings::libfabric.name)});
  findings.push_back({"network", Verdict::ok,
                      text("of the providers {}, Weft would choose {}: the fastest that {}", join(usable, ", "),
                           usable[0], chosen.empty() ? "opens here" : text("FI_PROVIDER={} allows", chosen))});
  if (!ofi::uses_ip(usable[0])) {
    check_cards(findings, providers, usable[0], if_none);
    const ofi::Inspection& inspection = providers.inspect(usable[0]);
    return check_ways_from_gpus(findings, library, *providers.cards_of(inspection)[0].info,
                                ofi::traits_of(usable[0]).has_hardware_rdma && !inspection.emulates_rdma);
  }
  // The addresses differ from host to host, so success is not worth a line. A job's links are tested later.
  fi_info& likeliest = providers.at_ip_address(usable[0], providers.ip_addresses(usable[0], true)[0]);
  if (const std::string failure = test_cards(library, likeliest, likeliest); !failure.empty())
    findings.push_back({"network", if_none, text("a message through {} fails: {}", ofi::describe(likeliest), failure),
                        "Check the firewall, or name another interface in FI_TCP_IFACE."});
  if (problems.empty() && chosen.empty())
    findings.push_back({"network", Verdict::note, "there is no fast network card, so hosts talk over IP"});
  check_ways_from_gpus(findings, library, likeliest, false);
}

Findings examine_libfabric(int job_size, Verdict if_none) {
  Findings findings;
  const ofi::ProviderSetup setup({.number = random_number(), .size = job_size, .verbs_limit = ofi::own_verbs_limit()});
  std::optional<ofi::Library> library;
  try {
    library.emplace();
    findings.push_back(
        {"network", Verdict::ok,
         text("libfabric {}.{}, from {}", library->major_version(), library->minor_version(), library->path())});
    check_providers(findings, *library, if_none);
  } catch (const Error& error) {
    if (library)
      findings.push_back({"network", if_none, error.what(), "Check FI_PROVIDER and FI_TCP_IFACE."});
    else
      findings.push_back(
          {"network", if_none, text("there is no libfabric, so a job cannot span hosts: {}", error.what()),
           text("Install libfabric, load its module, or name its file in {}.", settings::libfabric.name)});
  }
  return findings;
}

}  // namespace

// In a child, since libfabric reads its variables only once, and the doctor's own ranks must start as a job's do.
// That also outlasts a provider that aborts or hangs.
void check_network(Findings& findings, int job_size, bool is_needed) {
  constexpr unsigned most_seconds = 120;
  const Verdict if_none = is_needed ? Verdict::fatal : Verdict::problem;
  std::array<int, 2> ends{-1, -1};
  const bool has_pipe = pipe2(ends.data(), O_CLOEXEC) == 0;
  Descriptor reading(ends[0]), writing(ends[1]);
  const pid_t child = has_pipe ? fork() : -1;
  if (child < 0) fail_with_errno("start a process to try the network");
  if (child == 0) {
    alarm(most_seconds);
    const std::string bytes = Coder::encode(examine_libfabric(job_size, if_none));
    _exit(write(writing.number(), bytes.data(), bytes.size()) == std::ssize(bytes) ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  writing.close();
  std::string bytes;
  std::array<char, 4096> piece;
  for (ssize_t length; (length = read(reading.number(), piece.data(), piece.size())) > 0;)
    bytes.append(piece.data(), length);
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0 && !bytes.empty()) {
    std::ranges::move(Coder::decode<Findings>(bytes), std::back_inserter(findings));
    return;
  }
  const std::string fate = !WIFSIGNALED(status)          ? "ended the process"
                           : WTERMSIG(status) == SIGALRM ? text("hung for {} s", most_seconds)
                                                         : text("crashed ({})", strsignal(WTERMSIG(status)));
  findings.push_back({"network", if_none, text("libfabric {} while its providers were tried", fate),
                      "Set FI_LOG_LEVEL=warn to see which, and choose another in FI_PROVIDER."});
}

}  // namespace weft::doctor
