#include "doctor/job.hpp"

#include <map>
#include <tuple>

#include "base/hex.hpp"
#include "base/host.hpp"
#include "base/settings.hpp"
#include "base/wording.hpp"
#include "doctor/links.hpp"
#include "doctor/timings.hpp"

namespace weft::doctor {
namespace {

// Thrown on all ranks at once.
struct Halt {};

// A launcher whose fences also tell all ranks that one has failed, where MPI would end the job.
class Council final : public bootstrap::Launcher {
 public:
  explicit Council(Launcher& real) : real_(real), placement_(real.identity().rank, real.find_nodes()) {
    identity_ = real.identity();
  }

  const transport::Placement& placement() const { return placement_; }

  template <class T>
  void put_value(const std::string& key, const T& value) {
    put(key, to_hex(Coder::encode(value)));
  }
  template <class T>
  T get_value(int rank, const std::string& key) {
    return Coder::decode<T>(from_hex(get(rank, key)));
  }

  void put(const std::string& key, const std::string& value) override { real_.put(key, value); }
  std::string get(int rank, const std::string& key) override { return real_.get(rank, key); }
  std::vector<int> find_nodes() override {
    std::vector<int> nodes(placement_.size());
    for (int rank = 0; rank < placement_.size(); ++rank) nodes[rank] = placement_.node_of(rank);
    return nodes;
  }
  void finalize() override {}
  void abort(int exit_status) override { real_.abort(exit_status); }
  bool has_died() const override { return real_.has_died(); }

  void fence() override {
    if (!confer("")) throw Halt();
  }
  // A fence. Returns whether no rank has a complaint.
  bool confer(const std::string& complaint) {
    const std::string key = text("said{}", ++fences_), verdict = text("well{}", fences_);
    put_value(key, complaint);
    real_.fence();
    for (int rank = 0; placement_.self() == 0 && rank < placement_.size(); ++rank)
      if (const auto said = get_value<std::string>(rank, key); !said.empty())
        complaints.emplace(placement_.node_of(rank), said);
    if (placement_.self() == 0) put_value(verdict, complaints.empty());
    real_.fence();
    return get_value<bool>(0, verdict);
  }

  std::map<int, std::string> complaints;  // on rank 0: each node's first

 private:
  Launcher& real_;
  const transport::Placement placement_;
  int fences_ = 0;
};

bool is_fatal(const Finding& finding) { return finding.verdict == Verdict::fatal; }

void check_host(Findings& findings, const transport::Placement& placement) {
  check_launch_tools(findings);
  Findings of_settings;
  check_settings(of_settings);
  if (std::ranges::none_of(of_settings, is_fatal)) {
    check_network(findings, placement.size(), placement.node_count() > 1 || !settings::shared_memory.enabled());
    check_gpus(findings);
  }
  check_cores_and_limits(findings);
  check_kernel_copies(findings);
  findings.insert(findings.end(), of_settings.begin(), of_settings.end());
}

// A finding is listed once, with its hosts. Those in a minority are odd, unless it is the batch system that varies it.
void merge(Examination& job, const std::vector<Findings>& of_hosts) {
  std::map<std::tuple<std::string, Verdict, std::string>, std::size_t> places;
  for (std::size_t node = 0; node < of_hosts.size(); ++node) {
    for (const Finding& finding : of_hosts[node]) {
      const auto [entry, is_new] =
          places.try_emplace({finding.area, finding.verdict, finding.text}, job.findings.size());
      (is_new ? job.findings.emplace_back(finding) : job.findings[entry->second]).hosts.push_back(job.hosts[node]);
    }
  }
  for (Finding& finding : job.findings) {
    const bool is_rare = 2 * finding.hosts.size() < job.hosts.size() ||
                         (job.hosts.size() == 2 && finding.hosts.size() == 1 && finding.verdict >= Verdict::problem);
    if (is_rare && (finding.area != "cores" || finding.verdict != Verdict::ok))
      job.odd_hosts.insert(job.odd_hosts.end(), finding.hosts.begin(), finding.hosts.end());
    if (finding.hosts.size() == job.hosts.size()) finding.hosts.clear();
  }
}

// A host that is cut off complains itself, and its neighbours complain of it.
void add_complaints(Examination& job, const std::map<int, std::string>& complaints) {
  std::vector<std::size_t> mentions(job.hosts.size());
  for (const auto& [node, complaint] : complaints) {
    job.findings.push_back(
        {"start", Verdict::fatal, complaint, "Repair that, or leave the host out.", {job.hosts[node]}});
    for (std::size_t other = 0; other < mentions.size(); ++other)
      mentions[other] +=
          std::cmp_equal(other, node) || complaint.find(text(" on {} ", job.hosts[other])) != std::string::npos;
  }
  const auto most = std::ranges::max_element(mentions);
  if (*most > 0 && std::ranges::count(mentions, *most) == 1)
    job.odd_hosts.push_back(job.hosts[most - mentions.begin()]);
}

struct Trials {
  std::vector<Link> links;
  std::vector<Timing> timings;
};

// The engine is never destroyed, since after a failure it cannot be closed in good order.
Trials start_and_send(Council& council, bootstrap::Launcher& launcher, bool wants_timings) try {
  static std::string trouble;
  static messaging::Engine* engine = nullptr;
  try {
    const std::thread::id main_thread = std::this_thread::get_id();
    engine = new messaging::Engine(council, false, false, [main_thread](const std::exception& error) {
      if (std::this_thread::get_id() == main_thread) trouble = error.what();
    });
    engine->open_network();
    engine->open_lane({});
  } catch (const Error& error) {
    council.confer(error.what());
    return {};
  }
  council.fence();
  const auto host_of = [&](int node) {
    return council.get_value<std::string>(council.placement().leader_of(node), "name");
  };
  Trials trials{try_links(*engine, launcher, host_of, trouble)};
  if (wants_timings) trials.timings = time_messages(*engine, launcher, trouble);
  engine->transports().wind_down();
  return trials;
} catch (const Halt&) {
  return {};
}

}  // namespace

Examination examine(bootstrap::Launcher& launcher, Findings findings, bool is_for_report) {
  static std::optional<Council> lasting;
  Council& council = lasting.emplace(launcher);
  const transport::Placement& placement = council.placement();
  if (placement.is_leader()) {
    if (is_for_report) describe_system(findings);
    check_host(findings, placement);
    council.put_value("name", host_name());
    council.put_value("findings", findings);
  }
  const bool can_start = council.confer(std::ranges::any_of(findings, is_fatal) ? "unfit" : "") && placement.size() > 1;
  council.complaints.clear();
  const Trials trials = can_start ? start_and_send(council, launcher, is_for_report) : Trials();
  if (placement.is_leader()) council.put_value("links", trials.links);
  if (is_for_report) council.put_value("timings", trials.timings);
  launcher.fence();
  if (placement.self() != 0) return {};

  Examination job{placement.size()};
  std::vector<Findings> of_hosts;
  for (int node = 0; node < placement.node_count(); ++node) {
    const int leader = placement.leader_of(node);
    job.hosts.push_back(council.get_value<std::string>(leader, "name"));
    of_hosts.push_back(council.get_value<Findings>(leader, "findings"));
    std::ranges::move(council.get_value<std::vector<Link>>(leader, "links"), std::back_inserter(job.links));
  }
  merge(job, of_hosts);
  add_complaints(job, council.complaints);
  if (can_start && council.complaints.empty())
    job.findings.push_back(
        {"start", Verdict::ok,
         text("{} on {} have found each other", counted(job.ranks, "rank"), counted(placement.node_count(), "host"))});
  judge_links(job);
  std::vector<Timing> timings;
  for (int rank = 0; is_for_report && rank < placement.size(); ++rank)
    std::ranges::move(council.get_value<std::vector<Timing>>(rank, "timings"), std::back_inserter(timings));
  add_timings(job, std::move(timings));
  std::ranges::sort(job.odd_hosts);
  job.odd_hosts.erase(std::unique(job.odd_hosts.begin(), job.odd_hosts.end()), job.odd_hosts.end());
  return job;
}

}  // namespace weft::doctor
