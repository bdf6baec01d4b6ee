#include "profile/files.hpp"

#include <nlohmann/json.hpp>

#include "profile/findings.hpp"
#include "profile/page.hpp"

namespace weft::profile {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;
constexpr std::size_t most_sites = 2000;

double seconds(std::int64_t time) { return static_cast<double>(time) / 1e9; }
double microseconds(std::int64_t time) { return static_cast<double>(time) / 1e3; }

// Names may be any bytes.
std::string as_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json with_tally(Json fields, const Tally& tally) {
  fields.update({{"calls", tally.calls},
                 {"bytes", tally.bytes},
                 {"mpi_seconds", seconds(tally.time)},
                 {"waiting_seconds", seconds(tally.waiting)}});
  return fields;
}

Json traffic_of(const Summary& job) {
  Json pairs = Json::array();
  for (std::size_t from = 0; from < job.traffic.size(); ++from)
    for (std::size_t to = 0; to < job.traffic.size(); ++to)
      if (const Volume& volume = job.traffic[from][to]; volume.messages > 0)
        pairs.push_back({from, to, volume.messages, volume.bytes});
  return {{"ranks_per_block", 1 << block_bits(static_cast<int>(job.ranks.size()))}, {"pairs", pairs}};
}

Json place_of(const diagnosis::Place& place) {
  Json fields{{"function", place.function}, {"file", place.file}};
  if (place.line > 0) {
    fields["line"] = place.line;
  } else {
    fields["address"] = place.address;
  }
  return fields;
}

Json site_of(const Site& site) {
  Json stack = Json::array();
  for (const diagnosis::Place& place : site.stack) stack.push_back(place_of(place));
  return with_tally({{"name", site.function}, {"stack", stack}, {"work_seconds", seconds(site.total.work)}},
                    site.total);
}

Json numbers_of(const Summary& job) {
  Json all{{"format", "weft-profile"},     {"version", format_version},  {"finished", job.is_finished},
           {"overview", overview_of(job)}, {"traffic", traffic_of(job)}, {"slowest_rank", nullptr}};
  for (const char* list : {"findings", "causes", "ranks", "functions", "sites", "communicators", "sizes"})
    all[list] = Json::array();
  const std::vector<Site> sites = job.find_sites();
  for (const Finding& finding : find_causes(job, sites)) {
    all["findings"].push_back(finding.advice);
    all["causes"].push_back({{"cause", finding.cause}, {"share", finding.share}});
    if (finding.slow_rank) all["slowest_rank"] = *finding.slow_rank;
  }
  for (const Site& site : std::span(sites).first(std::min(sites.size(), most_sites)))
    all["sites"].push_back(site_of(site));
  for (const Summary::Rank& rank : job.ranks)
    all["ranks"].push_back(with_tally({{"program", rank.program},
                                       {"host", rank.host},
                                       {"missing", rank.is_missing},
                                       {"seconds", seconds(rank.budget.lifetime)},
                                       {"cpu_seconds", seconds(rank.budget.cpu)},
                                       {"run_delay_seconds", seconds(rank.budget.run_delay)},
                                       {"waited_for_seconds", seconds(rank.waited_for)}},
                                      rank.in_mpi));
  for (const auto& [name, function] : job.functions)
    all["functions"].push_back(with_tally(
        {{"name", name}, {"longest_seconds", seconds(function.time.most)}, {"longest_rank", function.time.rank}},
        function.total));
  for (const auto& [name, volume] : job.communicators)
    all["communicators"].push_back({{"name", name}, {"operations", volume.messages}, {"bytes", volume.bytes}});
  for (std::size_t bits = 0; bits < job.sizes.size(); ++bits)
    if (const Volume& volume = job.sizes[bits]; volume.messages > 0)
      all["sizes"].push_back({{"from", (std::uint64_t{1} << bits) / 2},
                              {"to", (std::uint64_t{1} << bits) - 1},
                              {"messages", volume.messages},
                              {"bytes", volume.bytes}});
  return all;
}

// Within a script, only "<" can mean anything to the browser.
std::string page_with(std::string_view numbers) {
  constexpr std::string_view marker = "NUMBERS";
  std::string result(page.substr(0, page.find(marker)));
  for (const char letter : numbers) letter == '<' ? result += "\\u003c" : result += letter;
  return result.append(page.substr(page.find(marker) + marker.size()));
}

void close_file(std::ofstream& file, const std::string& path) {
  file.close();
  if (!file) fail_with_errno("write " + path);
}

}  // namespace

void write_profile(const std::string& path, const Summary& job) {
  const std::string numbers = as_text(numbers_of(job));
  std::ofstream file(path);
  file << (path.ends_with(".json") ? numbers + "\n" : page_with(numbers));
  close_file(file, path);
}

Timeline::Timeline(std::string path) : path_(std::move(path)), file_(path_) {
  file_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
}

// The ranks' lifetimes end at one barrier, which lines them up without the hosts' clocks.
void Timeline::add(const Measurements& measured) {
  const int rank = measured.rank;
  if (rank == 0) end_ = measured.budget.lifetime;
  std::string name = text("rank {} on {}", rank, measured.host);
  if (measured.shortest_event > 0) name += text(", calls from {:.1f} us", microseconds(measured.shortest_event));
  file_ << (rank == 0 ? "\n" : ",\n")
        << as_text({{"ph", "M"}, {"name", "process_name"}, {"pid", rank + 1}, {"args", {{"name", name}}}});
  for (const Event& event : measured.events) {
    const std::int64_t start = std::max<std::int64_t>(end_ - measured.budget.lifetime + event.start, 0);
    file_
        << ",\n"
        << text(R"({{"ph":"X","name":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"waiting_us":{:.3f}}}}})",
                measured.function_names[event.function], rank + 1, event.thread + 1, microseconds(start),
                microseconds(event.time), microseconds(event.waiting));
  }
}

void Timeline::finish() {
  file_ << "\n]}\n";
  close_file(file_, path_);
}

}  // namespace weft::profile
