// Turns a row of steps into the simplest program that has the same bytes in the same order.
#pragma once

#include <array>
#include <memory_resource>
#include <vector>

#include "datatype/program.hpp"

namespace weft::datatype {

class Builder {
 public:
  explicit Builder(std::size_t most_steps) { steps_.reserve(most_steps); }
  Builder(const Builder&) = delete;

  // The step is not empty, and its body lives until `finish` returns. The caller checks that the sizes' sum fits.
  void append(const Step& step);
  Program finish();

 private:
  void fold_regular_runs();
  Step as_unit(const Step& step);
  Step join(const Step* first, const Step* last);
  template <class Entry>
  Step make_list(std::vector<Entry> entries);

  // Most programs are built without the heap.
  std::array<std::byte, 512> memory_;
  std::pmr::monotonic_buffer_resource resource_{memory_.data(), memory_.size()};
  std::pmr::vector<Step> steps_{&resource_};
  std::pmr::vector<BodyPtr> new_bodies_{&resource_};
};

}  // namespace weft::datatype
