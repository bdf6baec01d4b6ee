#include "profile/recorder.hpp"

#include <unordered_map>
#include <utility>

#include "base/host.hpp"

namespace weft::profile {
namespace {

// A timeline has about this many events in all, since viewers cannot take many more.
constexpr std::size_t events_in_job = 2'000'000, fewest_events = 500, most_events_in_rank = 200'000;
constexpr std::size_t most_communicator_names = 256;
// Each function counts once for each ABI.
constexpr std::size_t most_functions = 2048;

// The processor's own counter takes half as long to read as the system's clock.
std::int64_t ticks() {
#if defined(__x86_64__)
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
}

}  // namespace

struct ThreadRecord {
  // Whatever a call may count in exists beforehand, so that counting is a few additions.
  ThreadRecord(Recorder& recorder, int number) : recorder(recorder), number(number), ranks(recorder.ranks_) {
    sums.functions.resize(most_functions);
    sums.communicators.resize(most_communicator_names);
    sums.to_blocks.resize(((ranks - 1) >> block_shift) + 1);
    sums.sizes.resize(64);
  }

  Recorder& recorder;
  const int number, ranks, block_shift = block_bits(ranks);
  std::atomic<bool> has_thread = true;

  // Of the call that the thread is in.
  Tally* tally = nullptr;
  std::int64_t start = 0, waiting = 0, unexplained = 0;
  bool has_polled_in_vain = false;

  Measurements sums;
  std::unordered_map<int, std::int64_t> waited_for;
};

namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadRecord* own_record = nullptr;

}  // namespace

__thread ThreadRecord* record_in_call __attribute__((tls_model("initial-exec"))) = nullptr;

Recorder::Recorder(int ranks, bool keeps_timeline)
    : ranks_(ranks),
      most_events_(keeps_timeline ? std::clamp(events_in_job / ranks, fewest_events, most_events_in_rank) : 0) {}

Recorder::~Recorder() = default;

void Recorder::start() {
  if (first_tick_ != 0) return;
  began_ = std::chrono::steady_clock::now();
  first_tick_ = ticks();
}

// A thread that ends leaves its record to the next, so that there are no more records than threads at one time.
void Recorder::adopt_thread() {
  struct Leaver {
    ~Leaver() { std::exchange(own_record, nullptr)->has_thread = false; }
  };
  const std::lock_guard lock(mutex_);
  const auto spare = std::ranges::find_if(threads_, [](ThreadRecord& each) { return !each.has_thread.exchange(true); });
  own_record = spare != threads_.end() ? &*spare : &threads_.emplace_back(*this, threads_.size());
  thread_local const Leaver leaver;
}

[[gnu::noinline]] void Recorder::prepare_call(const char* function, FunctionNumber& number) {
  if (!own_record) adopt_thread();
  if (const std::lock_guard lock(mutex_); number == 0) {
    function_names_.emplace_back(function);
    number = static_cast<int>(function_names_.size() - 1);
  }
}

int Recorder::number_of_communicator(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const std::size_t number = std::ranges::find(communicator_names_, name) - communicator_names_.begin();
  if (number == most_communicator_names) return 0;
  if (number == communicator_names_.size()) communicator_names_.push_back(name);
  return static_cast<int>(number);
}

void Recorder::begin_call(const char* function, FunctionNumber& number) {
  if (!own_record || number == 0) [[unlikely]]
    prepare_call(function, number);
  ThreadRecord& thread = *(record_in_call = own_record);
  thread.tally = &thread.sums.functions[number];
  thread.waiting = thread.unexplained = 0;
  thread.has_polled_in_vain = false;
  thread.start = ticks();
}

void Recorder::end_call() { count_call(*std::exchange(record_in_call, nullptr)); }

inline void Recorder::count_call(ThreadRecord& thread) {
  Tally* const tally = thread.tally;
  const std::int64_t time = std::max<std::int64_t>(ticks() - thread.start, 0);
  const std::int64_t waiting = thread.has_polled_in_vain ? time : std::min(thread.waiting, time);
  *tally += {1, time, waiting};
  if (Recorder& recorder = thread.recorder; recorder.most_events_ > 0 && time >= recorder.shortest_event_)
    recorder.add_event(thread, *tally, time, waiting);
}

// When the timeline is full, its shorter half goes, and so do all later calls that are as short.
[[gnu::noinline]] void Recorder::add_event(const ThreadRecord& thread, const Tally& function, std::int64_t time,
                                           std::int64_t waiting) {
  const std::lock_guard lock(events_lock_);
  events_.push_back({static_cast<int>(&function - thread.sums.functions.data()), thread.number,
                     thread.start - first_tick_, time, waiting});
  if (events_.size() < most_events_) return;
  const auto middle = events_.begin() + std::ssize(events_) / 2;
  std::ranges::nth_element(events_, middle, std::greater(), &Event::time);
  shortest_event_ = middle->time + 1;
  events_.erase(middle, events_.end());
}

Measurements Recorder::finish() {
  if (ThreadRecord* const thread = record_in_call) {
    count_call(*thread);
    // The rest of the call goes to the function without a name, which is not reported.
    thread->tally = thread->sums.functions.data();
  }
  const std::lock_guard lock(mutex_);
  Measurements all{.program = program_invocation_short_name,
                   .host = host_name(),
                   .lifetime = std::chrono::nanoseconds(std::chrono::steady_clock::now() - began_).count(),
                   .function_names = function_names_,
                   .communicator_names = communicator_names_,
                   .events = events_,
                   .shortest_event = shortest_event_};
  const double tick = static_cast<double>(all.lifetime) / static_cast<double>(ticks() - first_tick_);
  const auto convert = [tick](auto&... times) {
    ((times = static_cast<std::int64_t>(static_cast<double>(times) * tick)), ...);
  };
  for (const ThreadRecord& thread : threads_) {
    add_up(all.functions, thread.sums.functions);
    add_up(all.communicators, thread.sums.communicators);
    add_up(all.to_blocks, thread.sums.to_blocks);
    add_up(all.sizes, thread.sums.sizes);
    all.waited_for.insert(all.waited_for.end(), thread.waited_for.begin(), thread.waited_for.end());
  }
  all.functions.resize(function_names_.size());
  all.functions[0] = {};
  std::erase_if(all.events, [](const Event& event) { return event.function == 0; });
  all.communicators.resize(communicator_names_.size());
  for (Tally& tally : all.functions) convert(tally.time, tally.waiting);
  for (auto& entry : all.waited_for) convert(entry.second);
  for (Event& event : all.events) convert(event.start, event.time, event.waiting);
  convert(all.shortest_event);
  return all;
}

void note_message(int peer, std::int64_t bytes, int communicator) {
  ThreadRecord* const thread = record_in_call;
  if (!thread) return;
  thread->tally->bytes += bytes;
  thread->sums.sizes[std::bit_width(static_cast<std::uint64_t>(bytes))] += {1, bytes};
  if (peer < thread->ranks) thread->sums.to_blocks[peer >> thread->block_shift] += {1, bytes};
  if (communicator >= 0) thread->sums.communicators[communicator] += {1, bytes};
}

void note_collective(std::int64_t bytes, int communicator) {
  note_bytes(bytes);
  if (ThreadRecord* const thread = record_in_call) thread->sums.communicators[communicator] += {1, bytes};
}

void note_bytes(std::int64_t bytes) {
  if (ThreadRecord* const thread = record_in_call) thread->tally->bytes += bytes;
}

void note_idle_poll() {
  if (ThreadRecord* const thread = record_in_call) thread->has_polled_in_vain = true;
}

void note_arrival(int peer) {
  if (ThreadRecord* const thread = record_in_call; thread && thread->unexplained > 0)
    thread->waited_for[peer] += std::exchange(thread->unexplained, 0);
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
  thread_->waiting += time;
  (cause_ == diagnosis::any ? thread_->unexplained : thread_->waited_for[cause_]) += time;
}

}  // namespace weft::profile
