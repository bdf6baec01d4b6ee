// The array that mpi_f08 passes for a buffer, which may be a section with gaps.
#pragma once

#include <array>
#include <cstdint>

namespace weft::fortran {

// The compiler's description of an assumed-rank argument.
struct Descriptor {
  void* first;  // of the elements, in array order
};

// `run` adjacent bytes, repeated in nested loops, the innermost first. No two loops could be made one.
class Section {
 public:
  struct Loop {
    std::int64_t count, stride;
  };

  // Reads gfortran's and Flang's descriptors.
  explicit Section(const Descriptor* descriptor);

  bool has_gaps() const { return depth_ > 0; }
  void* first() const { return first_; }
  // The rest is known only if it has gaps.
  std::int64_t run() const { return run_; }
  int depth() const { return depth_; }
  const Loop& loop(int level) const { return loops_[level]; }

 private:
  static constexpr int most_dimensions = 15;

  template <class Format>
  void read(const Format& descriptor);

  void* first_;
  std::int64_t run_ = 0;
  int depth_ = 0;
  std::array<Loop, most_dimensions> loops_;
};

}  // namespace weft::fortran
