// The file in which a profiled rank counts. It has no name: `mpiexec` opens it through /proc, and so can write the
// profile of a job that it has to end. Times are in ticks, and all starts as zeros, which take no memory.
//
// The rank's page comes first, and then one for each thread, which alone writes to it. A reader takes no lock, so it
// may find a call half counted, and trusts no number as an index.
#pragma once

#include <cstring>
#include <mutex>

#include "base/descriptor.hpp"
#include "profile/clocks.hpp"
#include "profile/measurements.hpp"

namespace weft::profile {

// A reader understands only its own version's.
inline constexpr char ledger_name[] = "weft-" WEFT_VERSION "-ledger";

// The number 0 stands for the empty name, and for all that found no room.
template <std::size_t capacity, std::size_t length>
struct Names {
  int number_of(std::string_view name) {
    name = name.substr(0, length);
    for (std::size_t number = 0; number <= last; ++number)
      if (at(number) == name) return static_cast<int>(number);
    if (last + 1 == capacity) return 0;
    name.copy(letters[last + 1], length);
    return static_cast<int>(++last);
  }
  std::string_view at(std::size_t number) const { return {letters[number], strnlen(letters[number], length)}; }
  std::vector<std::string> all() const {
    std::vector<std::string> names;
    while (names.size() <= std::min(last, capacity - 1)) names.emplace_back(at(names.size()));
    return names;
  }

  std::size_t last;
  char letters[capacity][length];
};

inline constexpr std::size_t most_communicator_names = 256, size_classes = 64;

struct RankPage {
  int rank, ranks, threads;
  bool is_running;  // from MPI_Init until the rank hands in its measurements itself
  Moment began;
  Schedule schedule_at_start;
  Names<2, 256> program;
  Names<1024, 48> functions;
  Names<most_communicator_names, 128> communicators;
  Names<256, 1024> objects;
};

// A node in the tree of a thread's call paths. It adds one frame to those of its parent, which are further in.
struct Path {
  const void *key, *return_address;  // the key is the parent's address, or else that of the function's name
  std::ptrdiff_t next_slot;          // where the next return address is, counted from Caller::frame; 0 if nowhere
  Path* last_child;
  Tally tally;
  std::uint64_t address;  // in the object file
  std::uint16_t number, parent, function, object;
  bool is_about_files;
};

struct ThreadPage {
  static constexpr int most_paths = 16384;

  // An array for all ranks follows the page.
  std::int64_t* waited_for() { return reinterpret_cast<std::int64_t*>(this + 1); }

  // Of the call that the thread is in. Outside one the path is 0, which is never reported.
  int path;
  std::int64_t start, waiting;

  Samples communicating;
  std::array<Volume, most_communicator_names> communicators;
  std::array<Volume, most_blocks> to_blocks;
  std::array<Volume, size_classes> sizes;
  int last_path;
  std::array<Path, most_paths> paths;
};

std::size_t thread_page_size(int ranks);
std::size_t offset_of_thread(int thread, int ranks);

// The rank's side. Safe for threads.
class Ledger {
 public:
  Ledger(int rank, int ranks);
  ~Ledger();

  int descriptor() const { return file_.number(); }
  RankPage& page() { return *page_; }
  ThreadPage& add_thread();

  int number_of(auto RankPage::*names, std::string_view name) {
    const std::lock_guard lock(mutex_);
    return (page_->*names).number_of(name);
  }

 private:
  void* extend(std::size_t offset, std::size_t size);
  void make_private();

  const Descriptor file_;
  bool is_private_ = false;
  std::mutex mutex_;
  std::vector<std::pair<void*, std::size_t>> mappings_;
  RankPage* page_;
};

}  // namespace weft::profile
