// Counts what is allocated and freed, by standing in for malloc.
#pragma once

#include <cstdint>

namespace simulator {

struct Heap {
  std::int64_t size = 0, peak = 0;
};

// The one that is charged, if any.
extern Heap* current_heap;

// While it lives, none is.
class Uncounted {
 public:
  Uncounted() { current_heap = nullptr; }
  Uncounted(const Uncounted&) = delete;
  ~Uncounted() { current_heap = paused_; }

 private:
  Heap* const paused_ = current_heap;
};

}  // namespace simulator
