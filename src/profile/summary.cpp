#include "profile/summary.hpp"

namespace weft::profile {
namespace {

constexpr std::chrono::seconds patience_for_lines(10);

// What has called the program's `main`, or started its thread, tells nothing.
void drop_start_up(std::vector<diagnosis::Place>& stack) {
  const auto is_main = [](const diagnosis::Place& place) {
    return place.function == "main" || place.function == "MAIN__";
  };
  if (const auto main = std::ranges::find_if(stack, is_main); main != stack.end()) stack.erase(main + 1, stack.end());
}

}  // namespace

void Peak::merge(Peak other) {
  if (other.rank == rank) {
    most += other.most;
    runner_up += other.runner_up;
    return;
  }
  if (other.most > most || rank < 0) std::swap(*this, other);
  runner_up = std::max(runner_up, other.most);
}

void Site::merge(const Site& other) {
  total += other.total;
  calls.merge(other.calls);
  work.merge(other.work);
  open_time += other.open_time;
  open_calls += other.open_calls;
}

std::string Site::in_words() const {
  if (stack.empty()) return function;
  return function + " at " + stack[0].in_words() +
         (stack.size() > 1 ? " (called from " + stack[1].in_words() + ")" : "");
}

Summary::Summary(int rank_count)
    : ranks(rank_count), traffic(block_count(rank_count), std::vector<Volume>(block_count(rank_count))) {}

void Summary::add(const Measurements& measured) {
  Rank& own = ranks[measured.rank];
  own.is_missing = false;
  own.program = measured.program;
  own.host = measured.host;
  own.budget = measured.budget;
  uses_network |= measured.uses_network;
  if (!all_communicating) all_communicating = measured.communicating;
  all_communicating->intersect(measured.communicating);
  add_paths(measured);
  for (std::size_t i = 0; i < measured.communicators.size(); ++i)
    if (measured.communicators[i].messages > 0)
      communicators[measured.communicator_names[i]] += measured.communicators[i];
  add_up(traffic[measured.rank >> block_bits(measured.ranks)], measured.to_blocks);
  sizes.resize(std::max(sizes.size(), measured.sizes.size()));
  add_up(sizes, measured.sizes);
  for (const auto& [peer, time] : measured.waited_for)
    if (peer != measured.rank) ranks[peer].waited_for += time;
}

void Summary::add_paths(const Measurements& measured) {
  const int rank = measured.rank;
  std::vector<int> object_numbers;
  for (const std::string& name : measured.object_names) {
    object_numbers.push_back(static_cast<int>(std::ranges::find(objects_, name) - objects_.begin()));
    if (object_numbers.back() == std::ssize(objects_)) objects_.push_back(name);
  }
  std::map<std::string, Tally> by_function;
  for (const auto& [function, own_frames, tally, open_time] : measured.paths) {
    const std::string& name = measured.function_names[function];
    Frames frames = own_frames;
    for (auto& frame : frames) frame.first = object_numbers[frame.first];
    paths_[{name, frames}].merge(
        {{}, {}, tally, {tally.calls, 0, rank}, {tally.work, 0, rank}, open_time, open_time > 0});
    by_function[name] += tally;
    ranks[rank].in_mpi += tally;
  }
  for (const auto& [name, tally] : by_function) {
    functions[name].total += tally;
    functions[name].time.merge({tally.time, 0, rank});
  }
}

// Several paths come to one site where the compiler has copied a call, and where they differ only within headers.
std::vector<Site> Summary::find_sites() const {
  const auto frames_of = [this](const Frames& numbered) {
    std::vector<diagnosis::Frame> frames;
    for (const auto& [object, address] : numbered) {
      const diagnosis::Frame frame{objects_[object], "", address};
      if (diagnosis::is_in(frame, {"libc", "libstdc++"})) break;
      frames.push_back(frame);
    }
    return frames;
  };
  const diagnosis::Places places(patience_for_lines);
  std::vector<diagnosis::Frame> all;
  for (const auto& entry : paths_) std::ranges::move(frames_of(entry.first.second), std::back_inserter(all));
  places.prepare(all);

  std::map<std::pair<std::string, std::vector<diagnosis::Place>>, Site> by_stack;
  for (const auto& [key, path] : paths_) {
    std::vector<diagnosis::Place> stack = places.of(frames_of(key.second));
    drop_start_up(stack);
    by_stack.try_emplace({key.first, stack}, Site{key.first, stack}).first->second.merge(path);
  }
  std::vector<Site> sites;
  sites.reserve(by_stack.size());
  for (auto& entry : by_stack) sites.push_back(std::move(entry.second));
  std::ranges::sort(sites, std::greater(), [](const Site& site) { return site.total.time; });
  return sites;
}

}  // namespace weft::profile
