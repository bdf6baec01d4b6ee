// What a wait is waiting for. Nothing asks until the wait has gone on for a while.
#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/error.hpp"

namespace weft::diagnosis {

// For a peer or a tag that is not known, or that does not matter.
inline constexpr int any = INT_MIN;

enum class Collective : std::uint8_t {
  other,
  finalize,
  comm_dup,
  barrier,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  neighbor,
  reduce,
  allreduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  exscan,
};

inline const char* name_of(Collective operation) {
  constexpr std::array names{"a collective call on a communicator, window or file",
                             "MPI_Finalize",
                             "MPI_Comm_dup",
                             "MPI_Barrier",
                             "MPI_Bcast",
                             "MPI_Gather",
                             "MPI_Gatherv",
                             "MPI_Scatter",
                             "MPI_Scatterv",
                             "MPI_Allgather",
                             "MPI_Allgatherv",
                             "MPI_Alltoall",
                             "MPI_Alltoallv",
                             "MPI_Alltoallw",
                             "a neighbourhood collective",
                             "MPI_Reduce",
                             "MPI_Allreduce",
                             "MPI_Reduce_scatter",
                             "MPI_Reduce_scatter_block",
                             "MPI_Scan",
                             "MPI_Exscan"};
  return names.at(static_cast<int>(operation));
}

// What all ranks must pass alike to a collective.
struct Signature {
  static constexpr int none = -1;

  Collective operation = Collective::other;
  int root = none;
  std::int64_t bytes = none;

  bool operator==(const Signature&) const = default;

  // "MPI_Bcast (root 0, 8 bytes)"
  std::string in_words() const {
    const std::string details =
        (root == none ? "" : text(", root {}", root)) + (bytes == none ? "" : text(", {} bytes", bytes));
    return details.empty() ? name_of(operation) : text("{} ({})", name_of(operation), details.substr(2));
  }
};

struct Need {
  enum class Kind {
    message,
    receiver,
    collective,
    window,   // its lock, or an access to it
    epoch,    // the peer's MPI_Win_post or MPI_Win_complete
    program,  // a generalised request, which no rank can see the end of
  };
  // The collectives of a series are numbered alike on all ranks.
  enum class Series { blocking, nonblocking, unnumbered };

  Kind kind{};
  std::uint64_t context = 0;
  int peer = any, tag = any;
  std::int64_t bytes = 0;

  Series series{};
  std::uint64_t number = 0;
  Signature signature, previous;  // the latter only in the blocking series
};

// The first few needs of a wait, and how many there are.
class Needs {
 public:
  void add(const Need& need) {
    depends_on_program |= need.kind == Need::Kind::program;
    if (count < first_.size()) first_[count] = need;
    ++count;
  }
  std::span<const Need> first() const { return {first_.data(), std::min(count, first_.size())}; }

  std::size_t count = 0;
  bool depends_on_program = false;

 private:
  std::array<Need, 4> first_;
};

using Explain = std::function<void(Needs&)>;

}  // namespace weft::diagnosis
