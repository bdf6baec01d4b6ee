// The measurements of a whole job, added up rank by rank. It grows with the ranks, and not with their pairs.
#pragma once

#include <map>

#include "diagnosis/places.hpp"
#include "profile/measurements.hpp"

namespace weft::profile {

// The most that one rank has of something, and the most that any other has.
struct Peak {
  std::int64_t most = 0, runner_up = 0;
  int rank = -1;

  // The other is of other ranks, or of other calls. In the second case the result may be too low.
  void merge(Peak other);
};

// The calls of a function from one place in the source, which one chain of callers has led to.
struct Site {
  std::string function;
  std::vector<diagnosis::Place> stack;  // from the place of the call outwards; empty if that is not known
  Tally total;
  Peak calls, work;
  std::int64_t open_time = 0, open_calls = 0;

  void merge(const Site& other);
  // "MPI_Send at ring.c:12 in exchange (called from ring.c:40 in main)"
  std::string in_words() const;
};

class Summary {
 public:
  struct Rank {
    bool is_missing = true;
    std::string program, host;
    Budget budget;
    Tally in_mpi;                 // of all its threads
    std::int64_t waited_for = 0;  // by the others
  };

  struct Function {
    Tally total;
    Peak time;
  };

  explicit Summary(int rank_count);
  void add(const Measurements& measured);

  // The costliest first. This reads the program's debugging information, which may take seconds.
  std::vector<Site> find_sites() const;

  bool is_finished = true, uses_network = false;
  std::vector<Rank> ranks;
  std::map<std::string, Function> functions;
  std::map<std::string, Volume> communicators;
  std::vector<std::vector<Volume>> traffic;  // from a block of ranks, to a block
  std::vector<Volume> sizes;
  std::optional<Samples> all_communicating;

 private:
  using Frames = std::vector<std::pair<int, std::uint64_t>>;

  void add_paths(const Measurements& measured);

  std::vector<std::string> objects_;
  std::map<std::pair<std::string, Frames>, Site> paths_;
};

}  // namespace weft::profile
