// What one rank has measured. Times are in nanoseconds, except while they are being recorded.
#pragma once

#include <bit>

#include "profile/samples.hpp"

namespace weft::profile {

struct Volume {
  std::int64_t messages = 0, bytes = 0;

  void operator+=(const Volume& other) {
    messages += other.messages;
    bytes += other.bytes;
  }
};

struct Tally {
  std::int64_t calls = 0, time = 0, waiting = 0, bytes = 0;
  std::int64_t operations = 0;  // sends, one-sided accesses and collectives
  // The program's own time between the previous call and this one: in all, and the most at once.
  std::int64_t work = 0, longest_work = 0;

  void operator+=(const Tally& other) {
    calls += other.calls;
    time += other.time;
    waiting += other.waiting;
    bytes += other.bytes;
    operations += other.operations;
    work += other.work;
    longest_work = std::max(longest_work, other.longest_work);
  }
};

// The calls of a function that came by one way through the program.
struct PathTally {
  int function = 0;
  std::vector<std::pair<int, std::uint64_t>> frames;  // an object file and an address in it, from the innermost on
  Tally tally;
  std::int64_t open_time = 0;  // how long the first thread has been in such a call, if it still is
};

// Where the time of one thread went: the first to make a call. Those of several would add up to more than all.
struct Budget {
  std::int64_t lifetime = 0;
  std::int64_t communication = 0, waiting = 0;  // the second is part of the first
  std::int64_t files = 0, waiting_in_files = 0;
  std::int64_t open_call = 0;  // part of those
  // By the kernel's account: running, and ready to run while the CPU ran something else.
  std::int64_t cpu = 0, run_delay = 0;

  std::int64_t outside() const { return std::max<std::int64_t>(lifetime - communication - files, 0); }
};

struct Event {
  int function = 0, thread = 0;
  std::int64_t start = 0, time = 0, waiting = 0;
};

struct Measurements {
  int rank = 0, ranks = 0;
  std::string program, host;
  bool uses_network = false;
  Budget budget;
  Samples communicating;

  std::vector<std::string> function_names, communicator_names, object_names;
  std::vector<PathTally> paths;
  std::vector<Volume> communicators;
  std::vector<Volume> to_blocks;                         // of ranks
  std::vector<Volume> sizes;                             // by the number of bits in the size
  std::vector<std::pair<int, std::int64_t>> waited_for;  // a rank, and how long

  std::vector<Event> events;  // whose starts count from the beginning of the lifetime
  std::int64_t shortest_event = 0;
};

inline bool is_about_files(std::string_view function) { return function.starts_with("MPI_File_"); }

// Neighbouring ranks share a row and a column of the traffic matrix, so that it has at most this many of each.
inline constexpr int most_blocks = 128;
inline int block_bits(int ranks) { return std::bit_width(static_cast<unsigned>(ranks - 1) / most_blocks); }
inline int block_count(int ranks) { return ((ranks - 1) >> block_bits(ranks)) + 1; }

// Terms beyond the last sum are left out.
inline void add_up(std::vector<Volume>& sums, const auto& terms) {
  for (std::size_t i = 0; i < std::min(sums.size(), terms.size()); ++i) sums[i] += terms[i];
}

inline void code_fields(Coder& code, Volume& it) { code(it.messages, it.bytes); }
inline void code_fields(Coder& code, Tally& it) {
  code(it.calls, it.time, it.waiting, it.bytes, it.operations, it.work, it.longest_work);
}
inline void code_fields(Coder& code, PathTally& it) { code(it.function, it.frames, it.tally, it.open_time); }
inline void code_fields(Coder& code, Budget& it) {
  code(it.lifetime, it.communication, it.waiting, it.files, it.waiting_in_files, it.open_call, it.cpu, it.run_delay);
}
inline void code_fields(Coder& code, Event& it) { code(it.function, it.thread, it.start, it.time, it.waiting); }
inline void code_fields(Coder& code, Measurements& it) {
  code(it.rank, it.ranks, it.program, it.host, it.uses_network, it.budget, it.communicating, it.function_names,
       it.communicator_names, it.object_names, it.paths, it.communicators, it.to_blocks, it.sizes, it.waited_for,
       it.events, it.shortest_event);
}

}  // namespace weft::profile
