// GoogleTest under UPC++. Every rank runs every test, with a barrier after each.
#pragma once

#include <gtest/gtest.h>
#include <malloc.h>

#include <numeric>
#include <upcxx/upcxx.hpp>

namespace weft::test {

using upcxx::future;
using upcxx::global_ptr;
using upcxx::operation_cx;
using upcxx::promise;
using upcxx::rank_me;
using upcxx::rank_n;
using Ints = std::vector<int>;

inline int neighbour(int distance = 1) { return ((rank_me() + distance) % rank_n() + rank_n()) % rank_n(); }

inline Ints counting(std::size_t count, int first) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class Condition>
void progress_until(Condition condition) {
  while (!condition()) upcxx::progress();
}

// In bytes. Under a sanitizer it never changes.
inline long heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// An array of zeros on each rank.
template <class T>
class Shared {
 public:
  explicit Shared(std::size_t count) : count_(count), own_(upcxx::new_array<T>(count)) {
    std::fill_n(own_->local(), count, T());
    upcxx::barrier();
  }
  ~Shared() {
    upcxx::barrier();
    upcxx::delete_array(*own_);
  }

  global_ptr<T> on(int rank) const { return own_.fetch(rank).wait(); }
  T* own() const { return own_->local(); }
  std::vector<T> contents() const { return {own(), own() + count_}; }

 private:
  std::size_t count_;
  upcxx::dist_object<global_ptr<T>> own_;
};

}  // namespace weft::test
