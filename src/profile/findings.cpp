// Every cause shows as time in MPI on some rank, so each takes only what the more certain ones have left: first the
// time without a CPU, then uneven work, files and transfers, and last the waiting that remains.
#include "profile/findings.hpp"

#include <functional>
#include <set>

#include "base/wording.hpp"

namespace weft::profile {
namespace {

// In nanoseconds.
using Time = std::int64_t;

// A loss that is below either is not worth a finding.
constexpr double notable_share = 0.1;
constexpr Time notable_time = 20'000'000;
constexpr std::int64_t tiny_bytes = 256, most_mean_bytes_if_tiny = 4096;
// A tiny message that takes longer has met a slow link or a late peer.
constexpr Time longest_latency = 100'000;

double ratio(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

Time beyond(Time time, Time explained) { return std::max<Time>(time - explained, 0); }

std::string percent(std::int64_t part, std::int64_t whole) { return text("{:.0f}%", 100 * ratio(part, whole)); }

std::string scaled_by(double step, double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
  return text("{:.{}f} {}", value, value < 10 && unit != units.begin() ? 1 : 0, *unit);
}

std::string duration(Time time) { return scaled_by(1000, static_cast<double>(time), {"ns", "µs", "ms", "s"}); }
std::string amount(double bytes) { return scaled_by(1024, bytes, {"B", "KiB", "MiB", "GiB", "TiB"}); }

bool has_any(const std::string& function, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return function.find(part) != std::string::npos; });
}
bool awaits_message(const Site& site) { return has_any(site.function, {"Recv", "recv", "robe", "Wait", "Test"}); }
bool only_sends(const Site& site) { return has_any(site.function, {"Send", "send"}) && !awaits_message(site); }

std::string interfaces_of(const Summary& job) {
  std::set<std::string> interfaces;
  for (const auto& entry : job.functions) interfaces.insert(entry.first.starts_with("upcxx") ? "UPC++" : "MPI");
  return interfaces.empty() ? "MPI" : join({interfaces.begin(), interfaces.end()}, " and ");
}

// How long the rank has surely worked, even if all its time without a CPU fell outside MPI.
Time least_work(const Budget& rank) { return beyond(rank.outside(), rank.run_delay); }

class Analysis {
 public:
  Analysis(const Summary& job, const std::vector<Site>& sites) : job_(job), sites_(sites) {
    for (const Summary::Rank& rank : job.ranks)
      if (!rank.is_missing) ranks_.push_back(&rank);
    lifetime_ = mean(&Budget::lifetime);
  }

  std::vector<Finding> run() && {
    const Time open = look_at_open_calls();
    const Time without_cpu = look_at_cores();
    const Time uneven = look_at_balance();
    const Time files = look_at_files(without_cpu);
    const Time transfers = look_at_transfers(without_cpu, open);
    const Time explained = without_cpu + std::max(uneven, open) + transfers + beyond(files, mean(&Budget::files));
    look_at_waiting(std::min(beyond(mean(&Budget::communication), explained), mean(&Budget::waiting)));
    std::ranges::stable_sort(findings_, std::greater(), &Finding::share);
    return std::move(findings_);
  }

 private:
  using Rank = Summary::Rank;
  using Measure = std::function<Time(const Budget&)>;

  Time sum(const Measure& of) const {
    Time total = 0;
    for (const Rank* rank : ranks_) total += of(rank->budget);
    return total;
  }
  Time mean(const Measure& of) const { return sum(of) / std::ssize(ranks_); }
  const Rank& with_most(const Measure& of) const {
    return *std::ranges::max(ranks_, {}, [&](const Rank* rank) { return of(rank->budget); });
  }
  const Rank& with_least(const Measure& of) const {
    return with_most([&](const Budget& rank) { return -of(rank); });
  }
  Time most(const Measure& of) const { return of(with_most(of).budget); }
  Time least(const Measure& of) const { return of(with_least(of).budget); }

  const Site& site_with_most(const std::function<Time(const Site&)>& of) const {
    static const Site none{"MPI"};
    return sites_.empty() ? none : *std::ranges::max_element(sites_, {}, of);
  }
  const Site& costliest_site(Time Tally::*time, bool is_file) const {
    return site_with_most(
        [=](const Site& site) { return is_about_files(site.function) == is_file ? site.total.*time : -1; });
  }

  int number_of(const Rank& rank) const { return static_cast<int>(&rank - job_.ranks.data()); }
  std::string name_of(const Rank& rank) const { return text("rank {} on {}", number_of(rank), rank.host); }

  static bool is_notable(Time loss, Time whole) { return loss >= notable_time && ratio(loss, whole) >= notable_share; }
  // A slow rank's excess is certain even on shared cores, so the time lost to those must not dwarf it.
  void report(const char* cause, Time loss, std::string advice, std::optional<int> slow_rank = std::nullopt) {
    if (is_notable(loss, slow_rank ? lifetime_ - lost_to_cores_ : lifetime_))
      findings_.push_back({cause, std::min(ratio(loss, lifetime_), 1.0), std::move(advice), slow_rank});
  }

  // Each of these returns how much of a rank's time it accounts for.
  Time look_at_open_calls();
  Time look_at_cores();
  Time look_at_balance();
  void report_slow_rank(const Rank& slow, Time others_work, Time loss);
  Time look_at_files(Time without_cpu);
  Time look_at_transfers(Time without_cpu, Time open);
  void look_at_waiting(Time loss);

  const Summary& job_;
  const std::vector<Site>& sites_;
  std::vector<const Rank*> ranks_;
  Time lifetime_, lost_to_cores_ = 0;
  std::vector<Finding> findings_;
};

Time Analysis::look_at_open_calls() {
  const Time loss = mean(&Budget::open_call);
  if (const Site& site = site_with_most(&Site::open_time); site.open_calls > 0)
    report("stuck", loss,
           text("Stuck: when the job was ended, {} had been in {} for {}.", counted(site.open_calls, "rank"),
                site.in_words(), duration(site.open_time / site.open_calls)));
  return loss;
}

// A rank with little work loses nothing by giving its CPU away while it would wait anyway.
Time Analysis::look_at_cores() {
  const Time most_work = most(least_work);
  const Measure harm = [=](const Budget& rank) { return beyond(rank.run_delay, beyond(most_work, rank.outside())); };
  const Rank& worst = with_most(harm);
  const Time loss = harm(worst.budget);
  report("shared_cores", loss,
         text("Shared cores: {} ran for {} of {}, and for {} it was ready but had no CPU. Other processes, threads or "
              "ranks use its core. Give each rank a core of its own before you trust the other times.",
              name_of(worst), duration(worst.budget.cpu), duration(worst.budget.lifetime),
              duration(worst.budget.run_delay)));
  if (!is_notable(loss, lifetime_)) return loss;
  lost_to_cores_ = loss;
  // Ranks are held up at different moments, and each time the others may have to wait.
  return sum(harm);
}

Time Analysis::look_at_balance() {
  const std::int64_t others = std::ssize(ranks_) - 1;
  if (others == 0) return 0;
  const Rank& slow = with_most(least_work);
  const Time others_work = (sum(&Budget::outside) - slow.budget.outside()) / others;
  // What an even share for each would save. Time in files is no waiting.
  const Time loss = std::min(beyond(least_work(slow.budget), others_work) / (others + 1) * others,
                             mean(&Budget::communication) + mean(&Budget::waiting_in_files));
  const auto as_slow = std::ranges::count_if(
      ranks_, [&](const Rank* rank) { return ratio(rank->budget.outside(), least_work(slow.budget)) > 0.9; });
  if (2 * as_slow <= others + 1) {
    report_slow_rank(slow, others_work, loss);
  } else {
    const Rank& idle = with_least(&Budget::outside);
    report("imbalance", loss,
           text("Imbalance: {} has too little to do. It spent {} outside {}, where most ranks spent about {}.",
                name_of(idle), duration(idle.budget.outside()), interfaces_of(job_), duration(slow.budget.outside())));
  }
  return loss;
}

// The work that the rank does alone shows by the calls that end it: the others come to those without any, or never.
void Analysis::report_slow_rank(const Rank& slow, Time others_work, Time loss) {
  enum Kind { uneven, serial, late, kinds };
  const bool do_others_work = ratio(others_work, slow.budget.outside()) > 0.05;
  const auto kind_of = [&](const Site& site) {
    if (ratio(site.work.runner_up, site.work.most) > 0.05) return uneven;
    if (2 * ratio(site.total.longest_work, site.work.most) > 1.2) return serial;
    if (only_sends(site)) return late;
    return site.calls.runner_up > 0 && do_others_work ? serial : uneven;
  };
  const int number = number_of(slow);
  const auto excess_of = [&](Kind kind) {
    return [&, kind](const Site& site) {
      const Time others = (site.total.work - site.work.most) / (std::ssize(ranks_) - 1);
      return site.work.rank == number && kind_of(site) == kind ? site.work.most - others : 0;
    };
  };
  std::array<Time, kinds> excess{};
  for (const Site& site : sites_) excess[kind_of(site)] += excess_of(kind_of(site))(site);
  // Work after the last call, in a job that was ended, belongs to no site.
  const Time all = slow.budget.outside() - others_work;
  excess[uneven] = beyond(all, excess[serial] + excess[late]);
  const auto kind = static_cast<Kind>(std::ranges::max_element(excess) - excess.begin());
  const Site& site = site_with_most(excess_of(kind));

  const std::string facts = text("It spent {} outside {}, and the others {} on average.",
                                 duration(slow.budget.outside()), interfaces_of(job_), duration(others_work));
  if (kind == serial) {
    report("serial_phase", loss,
           text("Serial phase: {} works alone for {} before {}, while the others wait. {} Share that work out, or let "
                "the others go on.",
                name_of(slow), duration(site.work.most), site.in_words(), facts),
           number);
  } else if (kind == late) {
    report("late_sender", loss,
           text("Late sender: ranks wait in {} for {}, which works for {} before {}. {} Send earlier, or give it less "
                "work.",
                costliest_site(&Tally::waiting, false).in_words(), name_of(slow), duration(site.work.most),
                site.in_words(), facts),
           number);
  } else {
    const bool has_site = ratio(excess_of(kind)(site), all) > 0.25;
    report("imbalance", loss,
           text("Imbalance: {} holds the others up. {}{} Give it less work, or look at its host.", name_of(slow), facts,
                has_site ? text(" The difference is greatest before {}.", site.in_words()) : ""),
           number);
  }
}

// One rank may write for all, and in a collective call the last to come waits for nothing but the file.
Time Analysis::look_at_files(Time without_cpu) {
  const Time time =
      std::max(most([](const Budget& rank) { return rank.files - rank.waiting_in_files; }), least(&Budget::files));
  Tally all;
  for (const auto& [name, function] : job_.functions)
    if (is_about_files(name)) all += function.total;
  report("slow_files", beyond(time, std::min(without_cpu, most(&Budget::run_delay))),
         text("Slow files: reading and writing {} took {}, which is {} a second, mostly in {}. Use fewer and larger "
              "accesses, collective ones, or a faster file system.",
              amount(static_cast<double>(all.bytes)), duration(time), amount(1e9 * ratio(all.bytes, time)),
              costliest_site(&Tally::time, true).in_words()));
  return time;
}

// While every rank is communicating, none is waiting for another's work. Tiny messages are too brief for the samples to
// show that, but then even the busiest rank spends its time on them.
Time Analysis::look_at_transfers(Time without_cpu, Time open) {
  Tally all, tiny;
  for (const Site& site : sites_) {
    if (is_about_files(site.function)) continue;
    all += site.total;
    if (site.total.bytes < tiny_bytes * site.total.operations) tiny += site.total;
  }
  const std::int64_t ranks = std::ssize(ranks_);
  const Time on_every_rank = beyond(least(&Budget::communication), open);
  if (2 * tiny.operations > all.operations && all.bytes < most_mean_bytes_if_tiny * all.operations &&
      on_every_rank < longest_latency * tiny.operations / ranks) {
    const Time loss = beyond(on_every_rank, without_cpu);
    const Site& site = site_with_most([](const Site& each) { return each.total.operations; });
    report(
        "tiny_messages", loss,
        text("Tiny messages: a rank makes {:.0f} sends or collectives a second, of {} on average, most of them in {}. "
             "Combine them into fewer.",
             1e9 * ratio(tiny.operations, ranks * lifetime_), amount(ratio(tiny.bytes, tiny.operations)),
             site.in_words()));
    return loss;
  }

  const Time time = std::max(std::min(job_.all_communicating->marked_time(), on_every_rank),
                             least([](const Budget& rank) { return rank.communication - rank.waiting; }));
  const Time loss = beyond(time, without_cpu);
  const std::string facts =
      text("for {} all ranks are communicating at once, mostly in {}. In that time a rank sends {} a second, in {}",
           duration(time), costliest_site(&Tally::time, false).in_words(), amount(1e9 * ratio(all.bytes, ranks * time)),
           counted(all.operations / ranks, "operation"));
  if (job_.uses_network ||
      std::ranges::any_of(ranks_, [&](const Rank* rank) { return rank->host != ranks_[0]->host; })) {
    report("slow_link", loss,
           text("Slow link: {}. If the network should do better, time its links with `mpiexec weft doctor`. Otherwise "
                "send less, or compute meanwhile.",
                facts));
  } else {
    report("transfers", loss, text("Transfers: {}. Send less, or less often.", facts));
  }
  return loss;
}

// The ranks have as much work in all, but not at the same moments.
void Analysis::look_at_waiting(Time loss) {
  const Site& site = costliest_site(&Tally::waiting, false);
  const std::string facts =
      text("a rank waits {} on average in {}", duration(site.total.waiting / std::ssize(ranks_)), site.in_words());
  if (awaits_message(site)) {
    const Rank& awaited = *std::ranges::max(ranks_, {}, &Rank::waited_for);
    report("late_sender", loss,
           text("Late sender: {}, while the sender is still computing.{} Send earlier, or receive later.", facts,
                awaited.waited_for > 0 ? text(" Most of all they wait for {}.", name_of(awaited)) : ""));
  } else if (only_sends(site)) {
    report("late_receiver", loss,
           text("Late receiver: {}, while the receiver is still computing. Post the receive earlier, or use MPI_Isend.",
                facts));
  } else {
    report(
        "shifting_imbalance", loss,
        text("Shifting imbalance: {}, and not always for the same rank. Even out the work of each step, or synchronise "
             "less often.",
             facts));
  }
}

}  // namespace

std::vector<Finding> find_causes(const Summary& job, const std::vector<Site>& sites) {
  return Analysis(job, sites).run();
}

std::string overview_of(const Summary& job) {
  Tally all;
  Time lifetimes = 0;
  for (const Summary::Rank& rank : job.ranks) {
    all += rank.in_mpi;
    lifetimes += rank.budget.lifetime;
  }
  return text("The ranks spent {} of their time in {}, and {} of that waiting.", percent(all.time, lifetimes),
              interfaces_of(job), percent(all.waiting, all.time));
}

}  // namespace weft::profile
