// Tells by which way through the program a thread has come to a call.
//
// Unwinding takes microseconds, so it is done once for each path. It shows where on the stack each return address lies.
// Nearly every function's frame has a fixed size, so a later call reads them from there, and follows the tree of paths.
// A path ends at a frame whose size has been seen to change.
#pragma once

#include <map>

#include "profile/ledger.hpp"
#include "profile/recorder.hpp"

namespace weft::profile {

class CallPaths {
 public:
  CallPaths(Ledger& ledger, ThreadPage& page) : ledger_(ledger), page_(page) {}

  // From now on the calls are the calling thread's.
  void move_to_this_thread();

  // The number of the path in the thread's page. A frame of another size leads the read to anything on the stack.
  [[gnu::no_sanitize_address]] int find(Interface interface, const char* function, Caller caller) {
    const std::ptrdiff_t slots = slots_above(caller.frame);
    Path* path = &page_.paths[entry(function, caller.address)];
    while (path->next_slot != 0 && path->next_slot < slots) {
      const void* const return_address = caller.frame[path->next_slot];
      if (!path->last_child || path->last_child->return_address != return_address) [[unlikely]] {
        const int child = entry(path, return_address);
        if (child == 0 && (path->parent == 0 ? is_full() : is_crowded())) break;
        if (child == 0) return learn(interface, function, caller);
        path->last_child = &page_.paths[child];
      }
      path = path->last_child;
    }
    return path->number != 0 ? path->number : learn(interface, function, caller);
  }

 private:
  static constexpr int index_bits = std::bit_width<unsigned>(ThreadPage::most_paths);

  // Nothing is known about a stack of the program's own making.
  std::ptrdiff_t slots_above(const void* const* frame) const {
    return std::less()(frame, stack_begin_) || std::less()(stack_end_, frame) ? 0 : stack_end_ - frame;
  }

  // Zero if there is no such path. The index is never more than half full.
  std::uint16_t& entry(const void* key, const void* return_address) {
    const auto mixed = reinterpret_cast<std::uint64_t>(key) * 31 + reinterpret_cast<std::uint64_t>(return_address);
    for (std::size_t at = mixed * 0x9e3779b97f4a7c15 >> (64 - index_bits);; at = (at + 1) % index_.size()) {
      const Path& path = page_.paths[index_[at]];
      if (index_[at] == 0 || (path.key == key && path.return_address == return_address)) return index_[at];
    }
  }

  // As the page fills, new paths get two frames, which reach past a Fortran wrapper, and at last none.
  bool is_crowded() const { return last_ >= ThreadPage::most_paths * 5 / 8; }
  bool is_full() const { return last_ >= ThreadPage::most_paths * 7 / 8; }

  int learn(Interface interface, const char* function, Caller caller);
  int add(Path path);
  void locate(Path& path);

  Ledger& ledger_;
  ThreadPage& page_;
  const void *const *stack_begin_ = nullptr, *const *stack_end_ = nullptr;
  int last_ = 0;
  std::array<std::uint16_t, 1 << index_bits> index_{};
  std::map<std::string, int> objects_;  // by the loader's name for them
};

}  // namespace weft::profile
