// Measures a rank's MPI calls. Each thread counts by itself, and a call from within a call belongs to the outer one.
#pragma once

#include <atomic>
#include <chrono>
#include <list>
#include <mutex>

#include "base/lock.hpp"
#include "diagnosis/need.hpp"
#include "profile/measurements.hpp"

namespace weft::profile {

struct ThreadRecord;

// Each function keeps one, which is zero until its first call.
using FunctionNumber = std::atomic<int>;

class Recorder {
 public:
  Recorder(int ranks, bool keeps_timeline);
  ~Recorder();

  // The rank's time counts from the first call of this.
  void start();

  // Not within another call.
  void begin_call(const char* function, FunctionNumber& number);
  static void end_call();

  // For `note_message` and `note_collective`. Communicators without a name share the number 0.
  int number_of_communicator(const std::string& name);

  // Counts the calling thread's call up to now. No other thread may be in one.
  Measurements finish();

 private:
  friend struct ThreadRecord;

  void prepare_call(const char* function, FunctionNumber& number);
  void adopt_thread();
  static void count_call(ThreadRecord& thread);
  void add_event(const ThreadRecord& thread, const Tally& function, std::int64_t time, std::int64_t waiting);

  const int ranks_;
  const std::size_t most_events_;
  std::chrono::steady_clock::time_point began_;
  std::int64_t first_tick_ = 0;

  std::mutex mutex_;
  std::list<ThreadRecord> threads_;
  std::vector<std::string> function_names_{""}, communicator_names_{""};

  Lock events_lock_{true};
  std::vector<Event> events_;
  std::atomic<std::int64_t> shortest_event_ = 0;
};

// Null outside a call.
extern __thread ThreadRecord* record_in_call __attribute__((tls_model("initial-exec")));

inline bool is_in_call() { return record_in_call != nullptr; }

// Measures a call.
class Visit {
 public:
  Visit(Recorder& recorder, const char* function, FunctionNumber& number) { recorder.begin_call(function, number); }
  Visit(const Visit&) = delete;
  ~Visit() { Recorder::end_call(); }
};

// These add to the call that this thread is in, and do nothing outside one.
void note_message(int peer, std::int64_t bytes, int communicator = -1);
void note_collective(std::int64_t bytes, int communicator);
void note_bytes(std::int64_t bytes);
// A test has found nothing to do.
void note_idle_poll();
// Waiting that was for nobody in particular is put down to the next sender.
void note_arrival(int peer);

// Measures a stretch in which the thread has nothing to do.
class Idleness {
 public:
  Idleness();

  void find_cause(const diagnosis::Explain& explain);
  void count_until_now();

 private:
  ThreadRecord* const thread_;
  std::int64_t since_;
  int cause_ = diagnosis::any;
};

}  // namespace weft::profile
