#include "mpiexec/hosts/job_map.hpp"

#include <numeric>

#include "common/words.hpp"
#include "mpiexec/binding.hpp"
#include "mpiexec/hosts/allocation.hpp"
#include "mpiexec/hosts/placement.hpp"
#include "mpiexec/hosts/rank_file.hpp"
#include "mpiexec/hosts/ranking.hpp"

namespace weft::tools {
namespace {

std::string identity_of(const Host& host) { return is_local(host.name) ? "" : host.name; }

// Each host once, where it first appears, with all its slots.
Hosts merge_repeats(const Hosts& listed) {
  Hosts hosts;
  std::map<std::string, size_t> positions;
  for (const Host& host : listed) {
    const auto [position, is_new] = positions.emplace(identity_of(host), hosts.size());
    Host& merged = is_new ? hosts.emplace_back(host) : hosts[position->second];
    if (is_new) continue;
    merged.slots = checked_rank_count(int64_t{merged.slots.value_or(1)} + host.slots.value_or(1));
    if (merged.most_slots && host.most_slots)
      merged.most_slots = checked_rank_count(int64_t{*merged.most_slots} + *host.most_slots);
    else
      merged.most_slots.reset();
  }
  return hosts;
}

// A listed host keeps the file's slots, unless the list gives its own.
Hosts narrow(const Hosts& file, const Hosts& listed) {
  const Hosts offered = merge_repeats(file);
  Hosts hosts;
  for (const Host& wanted : merge_repeats(listed)) {
    const Host* found = find_host(offered, wanted.name);
    if (!found) stop(exit_status::usage, "{} is in the list of hosts, but not in the host file", wanted.name);
    hosts.push_back({found->name, wanted.slots ? wanted.slots : found->slots, found->most_slots});
  }
  return hosts;
}

class Mapper {
 public:
  Mapper(const Options& options, const Hosts& allocated, Topology& topology)
      : options_(options), mapping_(options.mapping), allocated_(allocated), topology_(topology) {}

  JobMap run() {
    const bool is_listed = !mapping_.rank_file.empty() || !mapping_.rank_map.empty();
    if (is_listed && options_.ranking.order != Ranking::Order::as_mapped)
      stop(exit_status::usage, "a rank file or a rank map numbers the ranks itself, so --rank-by cannot");
    for (const ProgramOptions& program : options_.programs) {
      if (is_listed && options_.programs.size() > 1 && !program.hosts.empty())
        stop(exit_status::usage, "a rank file or a rank map places all ranks, so a program cannot have its own hosts");
      map_program(program);
    }
    auto first = places_.begin();
    for (const int count : map_.ranks_of_programs) {
      sort_into_ranks({first, first + count}, loads_, options_, topology_);
      first += count;
    }
    share_out();
    return std::move(map_);
  }

 private:
  Hosts hosts_for(const HostOptions& own) const {
    const Hosts& file = own.file.empty() ? options_.hosts.file : own.file;
    const Hosts& listed = own.empty() ? options_.hosts.listed : own.listed;
    if (!listed.empty()) return file.empty() ? listed : narrow(file, listed);
    if (!file.empty()) return file;
    if (!allocated_.empty()) return allocated_;
    Hosts all;
    for (const ProgramOptions& program : options_.programs)
      if (!program.hosts.empty()) std::ranges::move(hosts_for(program.hosts), std::back_inserter(all));
    return all.empty() ? Hosts{{"localhost"}} : all;
  }

  int number_of(const Host& host) {
    const auto [entry, is_new] = numbers_.emplace(identity_of(host), loads_.size());
    if (is_new) {
      map_.offered.push_back({host.name, 0});
      loads_.push_back(0);
    }
    return entry->second;
  }

  // A count for each part of a host, as in ppr:2:package, takes the other hosts to be like this one.
  std::optional<int> slots_on_each(const Hosts& hosts, const ProgramOptions& program) {
    if (mapping_.order == MappingOptions::Order::sequential) return 1;
    if (mapping_.ranks_per_host) return mapping_.ranks_per_host;
    if (mapping_.one_rank_per) return static_cast<int>(topology_.parts(*mapping_.one_rank_per).size());
    const bool is_left_open = hosts.size() == 1 && !hosts[0].slots && is_local(hosts[0].name);
    if (!is_left_open && !options_.binding.ranks_per_domain) return std::nullopt;
    const bool counts_matter = hosts.size() > 1 || (options_.programs.size() == 1 && !program.ranks) ||
                               !mapping_.may_oversubscribe || options_.report_slots;
    if (counts_matter) return rank_capacity(options_.binding, topology_);
    // Only MPI_UNIVERSE_SIZE depends on it, which is not worth discovering the topology for.
    return is_left_open ? std::optional(std::min(allowed_cpu_count(), most_ranks)) : std::nullopt;
  }

  // With PE=N a host is full when its cores are. If the ranks would not fit then, the others may be larger than this
  // one, and each decides for itself.
  int room_on_each(const Hosts& hosts) {
    const BindingPolicy& binding = options_.binding;
    if (!binding.cpus_per_rank || binding.may_overload || binding.bind_level == Level::machine) return most_ranks;
    const int room = rank_capacity(binding, topology_);
    int64_t spare = 0;
    for (const Host& host : hosts) spare += std::min(room, host.slots.value_or(1));
    for (const ProgramOptions& program : options_.programs) spare -= program.ranks.value_or(1);
    return spare >= 0 ? room : most_ranks;
  }

  std::vector<Offer> offers_for(const ProgramOptions& program) {
    Hosts hosts = hosts_for(program.hosts);
    if (mapping_.order != MappingOptions::Order::sequential) hosts = merge_repeats(hosts);
    const auto is_here = [](const Host& host) { return is_local(host.name); };
    if (mapping_.avoids_launcher) std::erase_if(hosts, is_here);
    if (hosts.empty()) stop(exit_status::usage, "no rank may run on this host, and the job has no other");
    if (mapping_.host_order != MappingOptions::HostOrder::as_given) {
      const int sign = mapping_.host_order == MappingOptions::HostOrder::ascending ? 1 : -1;
      std::ranges::stable_sort(hosts, {}, [&](const Host& host) { return sign * host.slots.value_or(1); });
    }
    const std::optional<int> each = slots_on_each(hosts, program);
    const int room = each || std::ranges::none_of(hosts, is_here) ? most_ranks : room_on_each(hosts);
    std::vector<Offer> offers;
    for (const Host& host : hosts) {
      const int slots = std::min(checked_rank_count(each.value_or(host.slots.value_or(1))), room);
      const bool is_limited = !mapping_.may_oversubscribe && mapping_.order != MappingOptions::Order::sequential;
      offers.push_back({number_of(host), slots, is_limited ? slots : host.most_slots.value_or(most_ranks)});
      std::optional<int>& known = map_.offered[offers.back().host].slots;
      known = std::max(*known, slots);
    }
    return offers;
  }

  int ranks_in_a_turn() {
    if (mapping_.order == MappingOptions::Order::by_node) return 1;
    return mapping_.order == MappingOptions::Order::span ? domain_count(options_.binding, topology_) : most_ranks;
  }

  void map_program(const ProgramOptions& program) {
    if (program.hosts.empty() && shared_offers_.empty()) shared_offers_ = offers_for(program);
    const std::vector<Offer> offers = program.hosts.empty() ? shared_offers_ : offers_for(program);
    if (!mapping_.rank_file.empty() && rank_lines_.empty()) read_rank_lines(offers, program);
    const int64_t slots = std::accumulate(offers.begin(), offers.end(), int64_t{0},
                                          [](int64_t sum, const Offer& offer) { return sum + offer.slots; });
    const int64_t wanted = program.ranks                  ? *program.ranks
                           : options_.programs.size() > 1 ? 1
                           : rank_lines_.empty()          ? slots
                                                          : std::ssize(rank_lines_);
    const int end = checked_rank_count(std::ssize(places_) + wanted);
    map_.ranks_of_programs.push_back(static_cast<int>(wanted));
    if (!rank_lines_.empty() || !mapping_.rank_map.empty()) {
      for (int rank = static_cast<int>(places_.size()); rank < end; ++rank) add_place(listed_host(rank, offers));
      return;
    }
    const std::vector<int> hosts = deal(offers, ranks_in_a_turn(), static_cast<int>(wanted), loads_);
    if (std::ssize(hosts) < wanted)
      stop(exit_status::usage, "{} is to have {}, but its hosts have room for {}, as {} says", program.command[0],
           counted(wanted, "rank"), hosts.size(), mapping_.may_oversubscribe ? "max_slots" : "--nooversubscribe");
    for (const int host : hosts) add_place(host);
  }

  void add_place(int host) { places_.push_back({host, loads_[host]++}); }

  void read_rank_lines(const std::vector<Offer>& offers, const ProgramOptions& program) {
    Hosts hosts;
    for (const Offer& offer : offers) hosts.push_back(map_.offered[offer.host]);
    const bool are_binding = !options_.hosts.empty() || !program.hosts.empty() || mapping_.avoids_launcher;
    rank_lines_ = read_rank_file(mapping_.rank_file, hosts, are_binding);
  }

  int listed_host(int rank, const std::vector<Offer>& offers) {
    if (!rank_lines_.empty()) {
      if (!rank_lines_.contains(rank))
        stop(exit_status::usage, "the rank file {} has no line for rank {}", mapping_.rank_file, rank);
      return number_of(rank_lines_[rank].host);
    }
    const int place = mapping_.rank_map[rank % mapping_.rank_map.size()];
    if (place >= std::ssize(offers))
      stop(exit_status::usage, "-rankmap names host {}, but the job has {}, from 0 on", place,
           counted(offers.size(), "host"));
    return offers[place].host;
  }

  void share_out() {
    std::vector<int> share_of_host(loads_.size(), -1), share_of_rank;
    for (const Place& place : places_) {
      const int rank = static_cast<int>(share_of_rank.size());
      int& number = share_of_host[place.host];
      if (number < 0) {
        number = static_cast<int>(map_.shares.size());
        map_.shares.push_back({map_.offered[place.host].name});
      }
      Share& share = map_.shares[number];
      share.ranks.push_back(rank);
      share.slots.push_back(place.slot);
      if (!rank_lines_.empty()) share.listed_cores.push_back(rank_lines_[rank].cores);
      share_of_rank.push_back(number);
    }
    map_.process_mapping = process_mapping(share_of_rank);
  }

  const Options& options_;
  const MappingOptions& mapping_;
  const Hosts& allocated_;
  Topology& topology_;
  JobMap map_;
  std::map<std::string, int> numbers_;  // Of the hosts, as in `map_.offered` and `loads_`.
  std::vector<int> loads_;
  std::vector<Offer> shared_offers_;
  std::map<int, RankLine> rank_lines_;
  std::vector<Place> places_;
};

}  // namespace

JobMap map_job(const Options& options, const Hosts& allocated, Topology& local_topology) {
  return Mapper(options, allocated, local_topology).run();
}

}  // namespace weft::tools
