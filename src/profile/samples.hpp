// At which instants a rank was communicating. They are the multiples of a power of two on the time of day, in
// nanoseconds, so that ranks look at the same ones without agreeing on anything.
#pragma once

#include <algorithm>
#include <array>

#include "base/coder.hpp"

namespace weft::profile {

class Samples {
 public:
  Samples() = default;
  explicit Samples(std::int64_t began) : first_(began >> shift_) {}

  void mark(std::int64_t from, std::int64_t to) {
    while ((to >> shift_) - first_ >= count) thin_out();
    for (std::int64_t instant = std::max(first_, (from >> shift_) + 1); instant <= to >> shift_; ++instant)
      marks_[instant - first_] = true;
  }
  std::int64_t next_instant(std::int64_t now) const { return ((now >> shift_) + 1) << shift_; }

  // Keeps the marks that both have.
  void intersect(Samples other) {
    while (shift_ < other.shift_) thin_out();
    while (other.shift_ < shift_) other.thin_out();
    for (int i = 0; i < count; ++i) marks_[i] = marks_[i] && other.has(first_ + i);
  }
  std::int64_t marked_time() const { return std::ranges::count(marks_, true) << shift_; }

  friend void code_fields(Coder& code, Samples& it) {
    code(it.shift_, it.first_);
    for (bool& mark : it.marks_) code(mark);
  }

 private:
  static constexpr int count = 2048;

  bool has(std::int64_t instant) const {
    return instant >= first_ && instant < first_ + count && marks_[instant - first_];
  }
  void thin_out() {
    const Samples before = *this;
    ++shift_;
    first_ /= 2;
    for (int i = 0; i < count; ++i) marks_[i] = before.has(2 * (first_ + i));
  }

  int shift_ = 16;
  std::int64_t first_ = 0;
  std::array<bool, count> marks_{};
};

}  // namespace weft::profile
