#include "profile/snapshot.hpp"

#include <memory>

#include "base/host.hpp"
#include "profile/ledger.hpp"

namespace weft::profile {
namespace {

// Reading through a mapping would fill the file's holes with memory.
template <class Page>
auto read_page(int ledger, std::size_t offset, std::size_t size) {
  std::unique_ptr<Page, void (*)(void*)> page(static_cast<Page*>(std::malloc(size)), std::free);
  if (!page) throw std::bad_alloc();
  if (pread(ledger, page.get(), size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size)) page.reset();
  return page;
}

PathTally tally_of(const ThreadPage& thread, int number, const Measurements& all, double tick) {
  const Path& last = thread.paths[number];
  PathTally result{last.function, {}, last.tally};
  Tally& tally = result.tally;
  for (std::int64_t* time : {&tally.time, &tally.waiting, &tally.work, &tally.longest_work})
    *time = scaled(*time, tick);
  for (int at = number, child = number + 1; at != 0 && at < child; child = std::exchange(at, thread.paths[at].parent))
    if (const Path& path = thread.paths[at]; path.object < all.object_names.size())
      result.frames.emplace_back(path.object, path.address);
  std::ranges::reverse(result.frames);
  return result;
}

void add_to_budget(Budget& budget, const PathTally& path, bool is_about_files) {
  (is_about_files ? budget.files : budget.communication) += path.tally.time;
  (is_about_files ? budget.waiting_in_files : budget.waiting) += path.tally.waiting;
  budget.open_call += path.open_time;
}

void add_thread(Measurements& all, ThreadPage& thread, bool is_first, Moment now, double tick) {
  for (int number = 1; number <= std::min(thread.last_path, ThreadPage::most_paths - 1); ++number) {
    PathTally path = tally_of(thread, number, all, tick);
    if (number == thread.path) {
      const std::int64_t time = scaled(std::max<std::int64_t>(now.tick - thread.start, 0), tick);
      // A sleeper adds to its waiting only when it wakes.
      path.tally += {1, time, thread.waiting > 0 ? time : 0};
      if (is_first) path.open_time = time;
    }
    if (path.tally.calls + path.tally.time == 0 || path.function == 0 ||
        path.function >= std::ssize(all.function_names))
      continue;
    if (is_first) add_to_budget(all.budget, path, thread.paths[number].is_about_files);
    all.paths.push_back(std::move(path));
  }
  if (is_first) all.communicating = thread.communicating;
  add_up(all.communicators, thread.communicators);
  add_up(all.to_blocks, thread.to_blocks);
  add_up(all.sizes, thread.sizes);
  for (int peer = 0; peer < all.ranks; ++peer)
    if (const std::int64_t time = thread.waited_for()[peer]) all.waited_for.emplace_back(peer, scaled(time, tick));
}

}  // namespace

std::optional<Measurements> take_snapshot(int ledger, const std::string& process) {
  const Moment now = Moment::now();
  const Schedule schedule = Schedule::of(process);  // zeros, if it has died
  const auto rank = read_page<RankPage>(ledger, 0, sizeof(RankPage));
  if (!rank || !rank->is_running) return std::nullopt;
  Measurements all{
      .rank = rank->rank,
      .ranks = rank->ranks,
      .program = std::string(rank->program.at(1)),
      .host = host_name(),
      .budget = {.lifetime = now.time - rank->began.time,
                 .cpu = std::max<std::int64_t>(schedule.cpu - rank->schedule_at_start.cpu, 0),
                 .run_delay = std::max<std::int64_t>(schedule.run_delay - rank->schedule_at_start.run_delay, 0)},
      .function_names = rank->functions.all(),
      .communicator_names = rank->communicators.all(),
      .object_names = rank->objects.all()};
  all.communicators.resize(all.communicator_names.size());
  all.to_blocks.resize(block_count(all.ranks));
  all.sizes.resize(size_classes);
  for (int number = 0; number < rank->threads; ++number)
    if (auto thread = read_page<ThreadPage>(ledger, offset_of_thread(number, all.ranks), thread_page_size(all.ranks)))
      add_thread(all, *thread, number == 0, now, now.tick_length_since(rank->began));
  return all;
}

}  // namespace weft::profile
