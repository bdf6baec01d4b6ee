// Measures a rank's calls. Each thread counts by itself, and a call from within a call belongs to the outer one.
#pragma once

#include <memory>

#include "diagnosis/need.hpp"

namespace weft::profile {

struct Measurements;
struct RankRecord;
struct ThreadRecord;

enum class Interface { mpi, upcxx };

// Where a function will return to, and where on the stack its caller's frame begins.
struct Caller {
  const void* address;
  const void* const* frame;
};

// That of the function into which this is compiled.
[[gnu::always_inline]] inline Caller caller() {
  return {__builtin_return_address(0), static_cast<const void* const*>(__builtin_dwarf_cfa())};
}

class Recorder {
 public:
  Recorder(int rank, int ranks, bool keeps_timeline);
  ~Recorder();

  // The rank's time counts from the first call of this.
  void start();

  // Not within another call. A function is known by the address of its name.
  void begin_call(Interface interface, const char* function, Caller caller);
  static void end_call();

  // For `note_message` and `note_collective`. Communicators without a name share the number 0.
  int number_of_communicator(const std::string& name);

  // Counts the calling thread's call up to now. No other thread may be in one.
  Measurements finish();

 private:
  const std::unique_ptr<RankRecord> rank_;
};

// Null outside a call.
extern __thread ThreadRecord* record_in_call __attribute__((tls_model("initial-exec")));

inline bool is_in_call() { return record_in_call != nullptr; }

// Measures a call.
class Visit {
 public:
  Visit(Recorder& recorder, Interface interface, const char* function, Caller caller) {
    recorder.begin_call(interface, function, caller);
  }
  Visit(const Visit&) = delete;
  ~Visit() { Recorder::end_call(); }
};

// While it lives, the thread is outside any call that it was in. It is for the program's callbacks.
class Interlude {
 public:
  Interlude() {
    if (thread_) [[unlikely]]
      suspend();
  }
  Interlude(const Interlude&) = delete;
  ~Interlude() {
    if (thread_) [[unlikely]]
      resume();
  }

 private:
  void suspend();
  void resume() const;

  ThreadRecord* const thread_ = record_in_call;
  int path_ = 0;
};

// These add to the call that this thread is in, and do nothing outside one.
void note_message(int peer, std::int64_t bytes, int communicator = -1);
void note_collective(std::int64_t bytes, int communicator = -1);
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
