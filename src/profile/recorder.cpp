#include "profile/recorder.hpp"

#include <list>
#include <utility>

#include "base/lock.hpp"
#include "profile/call_paths.hpp"
#include "profile/snapshot.hpp"

namespace weft::profile {
namespace {

// A timeline has about this many events in all, since viewers cannot take many more.
constexpr std::size_t events_in_job = 2'000'000, fewest_events = 500, most_events_in_rank = 200'000;
// In ticks. A program that tests again so soon is doing nothing else.
constexpr std::int64_t longest_polling_gap = 500;

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadRecord* own_record = nullptr;

}  // namespace

__thread ThreadRecord* record_in_call __attribute__((tls_model("initial-exec"))) = nullptr;

struct RankRecord {
  void adopt_thread();
  void add_event(const Event& event);

  Ledger ledger;
  const std::size_t most_events;

  std::mutex mutex;
  std::list<ThreadRecord> threads;

  Lock events_lock{true};
  std::vector<Event> events;
  std::atomic<std::int64_t> shortest_event = 0;
};

struct ThreadRecord {
  ThreadRecord(RankRecord& rank, int number) : rank(rank), number(number) {}

  Tally& tally() { return page.paths[page.path].tally; }
  void blame(int peer, std::int64_t time) {
    if (peer >= 0 && peer < ranks) page.waited_for()[peer] += time;
  }
  void enter(int path);
  void leave(int calls);
  void take_samples(std::int64_t start, std::int64_t end);

  RankRecord& rank;
  const int number, ranks = rank.ledger.page().ranks, block_shift = block_bits(ranks);
  ThreadPage& page = rank.ledger.add_thread();
  std::atomic<bool> has_thread = true;

  std::int64_t unexplained = 0;
  bool has_polled_in_vain = false;
  // Of the previous call.
  std::int64_t last_end = 0;
  bool was_in_vain = false;
  std::int64_t next_sample = number == 0 ? 0 : INT64_MAX;

  CallPaths paths{rank.ledger, page};
};

inline void ThreadRecord::enter(int path) {
  record_in_call = this;
  page.waiting = unexplained = 0;
  has_polled_in_vain = false;
  page.start = ticks();
  page.path = path;
}

inline void ThreadRecord::leave(int calls) {
  const std::int64_t end = std::max(ticks(), page.start);
  const bool is_spinning = std::exchange(was_in_vain, has_polled_in_vain) && has_polled_in_vain &&
                           page.start - last_end < longest_polling_gap;
  const std::int64_t start = is_spinning ? std::min(last_end, page.start) : page.start;
  const std::int64_t time = end - start, waiting = has_polled_in_vain ? time : std::min(page.waiting, time);
  const std::int64_t work = std::max<std::int64_t>(start - std::exchange(last_end, end), 0);
  Path& path = page.paths[std::exchange(page.path, 0)];
  path.tally += {.calls = calls, .time = time, .waiting = waiting, .work = work, .longest_work = work};
  if (end >= next_sample) [[unlikely]]
    take_samples(path.is_about_files ? end : start, end);
  if (rank.most_events > 0 && time >= rank.shortest_event && path.function != 0)
    rank.add_event({path.function, number, start - rank.ledger.page().began.tick, time, waiting});
  record_in_call = nullptr;
}

[[gnu::noinline]] void ThreadRecord::take_samples(std::int64_t start, std::int64_t end) {
  const Moment now = Moment::now();
  const std::int64_t time_of_day = nanoseconds_on<std::chrono::system_clock>();
  const double tick = now.tick_length_since(rank.ledger.page().began);
  const std::int64_t from = time_of_day - scaled(now.tick - start, tick),
                     to = time_of_day - scaled(now.tick - end, tick);
  if (next_sample == 0) page.communicating = Samples(from);
  page.communicating.mark(from, to);
  next_sample = end + scaled(page.communicating.next_instant(to) - to, 1 / tick);
}

// A thread that ends leaves its record to the next, so that there are no more records than threads at one time.
[[gnu::noinline]] void RankRecord::adopt_thread() {
  struct Leaver {
    ~Leaver() { std::exchange(own_record, nullptr)->has_thread = false; }
  };
  const std::lock_guard lock(mutex);
  const std::int64_t first_tick = ledger.page().began.tick;
  const std::int64_t since = threads.empty() && first_tick != 0 ? first_tick : ticks();
  const auto spare = std::ranges::find_if(threads, [](ThreadRecord& each) { return !each.has_thread.exchange(true); });
  own_record = spare != threads.end() ? &*spare : &threads.emplace_back(*this, threads.size());
  own_record->last_end = since;
  own_record->paths.move_to_this_thread();
  thread_local const Leaver leaver;
}

// When the timeline is full, its shorter half goes, and so do all later calls that are as short.
[[gnu::noinline]] void RankRecord::add_event(const Event& event) {
  const std::lock_guard lock(events_lock);
  events.push_back(event);
  if (events.size() < most_events) return;
  const auto middle = events.begin() + std::ssize(events) / 2;
  std::ranges::nth_element(events, middle, std::greater(), &Event::time);
  shortest_event = middle->time + 1;
  events.erase(middle, events.end());
}

Recorder::Recorder(int rank, int ranks, bool keeps_timeline)
    : rank_(new RankRecord{
          {rank, ranks}, keeps_timeline ? std::clamp(events_in_job / ranks, fewest_events, most_events_in_rank) : 0}) {}

Recorder::~Recorder() = default;

void Recorder::start() {
  RankPage& page = rank_->ledger.page();
  if (page.began.tick == 0) {
    page.schedule_at_start = Schedule::of("/proc/self");
    page.began = Moment::now();
  }
  page.is_running = true;
}

int Recorder::number_of_communicator(const std::string& name) {
  return rank_->ledger.number_of(&RankPage::communicators, name);
}

void Recorder::begin_call(Interface interface, const char* function, Caller caller) {
  if (!own_record) [[unlikely]]
    rank_->adopt_thread();
  ThreadRecord& thread = *own_record;
  thread.enter(thread.paths.find(interface, function, caller));
}

void Recorder::end_call() { record_in_call->leave(1); }

Measurements Recorder::finish() {
  if (ThreadRecord* const thread = record_in_call) {
    thread->leave(1);
    thread->enter(0);
  }
  RankPage& page = rank_->ledger.page();
  Measurements all = take_snapshot(rank_->ledger.descriptor(), "/proc/self").value();
  page.is_running = false;
  const double tick = Moment::now().tick_length_since(page.began);
  all.events = rank_->events;
  for (Event& event : all.events)
    for (std::int64_t* time : {&event.start, &event.time, &event.waiting}) *time = scaled(*time, tick);
  all.shortest_event = scaled(rank_->shortest_event, tick);
  return all;
}

void Interlude::suspend() {
  path_ = thread_->page.path;
  thread_->leave(0);
  // Whatever a test has found, the callbacks are work.
  thread_->was_in_vain = false;
}

void Interlude::resume() const { thread_->enter(path_); }

void note_message(int peer, std::int64_t bytes, int communicator) {
  ThreadRecord* const thread = record_in_call;
  if (!thread) return;
  note_collective(bytes, communicator);
  thread->page.sizes[std::bit_width(static_cast<std::uint64_t>(bytes))] += {1, bytes};
  if (peer < thread->ranks) thread->page.to_blocks[peer >> thread->block_shift] += {1, bytes};
}

void note_collective(std::int64_t bytes, int communicator) {
  ThreadRecord* const thread = record_in_call;
  if (!thread) return;
  Tally& tally = thread->tally();
  tally.bytes += bytes;
  ++tally.operations;
  if (communicator >= 0) thread->page.communicators[communicator] += {1, bytes};
}

void note_bytes(std::int64_t bytes) {
  if (ThreadRecord* const thread = record_in_call) thread->tally().bytes += bytes;
}

void note_idle_poll() {
  if (ThreadRecord* const thread = record_in_call) thread->has_polled_in_vain = true;
}

void note_arrival(int peer) {
  if (ThreadRecord* const thread = record_in_call; thread && thread->unexplained > 0)
    thread->blame(peer, std::exchange(thread->unexplained, 0));
}

Idleness::Idleness() : thread_(record_in_call), since_(ticks()) {}

void Idleness::find_cause(const diagnosis::Explain& explain) {
  diagnosis::Needs needs;
  explain(needs);
  if (needs.count > 0) cause_ = needs.first()[0].peer;
}

void Idleness::count_until_now() {
  if (!thread_) return;
  const std::int64_t now = ticks(), time = std::max<std::int64_t>(now - std::exchange(since_, now), 0);
  thread_->page.waiting += time;
  if (cause_ == diagnosis::any) thread_->unexplained += time;
  thread_->blame(cause_, time);
}

}  // namespace weft::profile
