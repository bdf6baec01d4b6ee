// What one rank has measured. Times are in nanoseconds, except while they are being recorded.
#pragma once

#include <algorithm>
#include <bit>

#include "base/coder.hpp"

namespace weft::profile {

struct Volume {
  std::int64_t messages = 0, bytes = 0;

  void operator+=(const Volume& other) { messages += other.messages, bytes += other.bytes; }
};

struct Tally {
  std::int64_t calls = 0, time = 0, waiting = 0, bytes = 0;

  void operator+=(const Tally& other) {
    calls += other.calls, time += other.time, waiting += other.waiting, bytes += other.bytes;
  }
};

struct Event {
  int function = 0, thread = 0;
  std::int64_t start = 0, time = 0, waiting = 0;
};

struct Measurements {
  std::string program, host;
  bool is_oversubscribed = false;
  std::int64_t lifetime = 0;

  std::vector<std::string> function_names, communicator_names;
  std::vector<Tally> functions;
  std::vector<Volume> communicators;
  std::vector<Volume> to_blocks;                         // of ranks
  std::vector<Volume> sizes;                             // by the number of bits in the size
  std::vector<std::pair<int, std::int64_t>> waited_for;  // a rank, and how long

  std::vector<Event> events;  // whose starts count from the beginning of the lifetime
  std::int64_t shortest_event = 0;
};

// Neighbouring ranks share a row and a column of the traffic matrix, so that it has at most 128 of each.
inline int block_bits(int ranks) { return std::bit_width(static_cast<unsigned>(ranks - 1) / 128); }

template <class T>
void add_up(std::vector<T>& sums, const std::vector<T>& terms) {
  sums.resize(std::max(sums.size(), terms.size()));
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += terms[i];
}

inline void code_fields(Coder& code, Volume& it) { code(it.messages, it.bytes); }
inline void code_fields(Coder& code, Tally& it) { code(it.calls, it.time, it.waiting, it.bytes); }
inline void code_fields(Coder& code, Event& it) { code(it.function, it.thread, it.start, it.time, it.waiting); }
inline void code_fields(Coder& code, Measurements& it) {
  code(it.program, it.host, it.is_oversubscribed, it.lifetime, it.function_names, it.communicator_names, it.functions,
       it.communicators, it.to_blocks, it.sizes, it.waited_for, it.events, it.shortest_event);
}

}  // namespace weft::profile
