// The hints that Weft follows. They are plain data, so that one rank can hand its own to the others.
#pragma once

#include <string_view>

#include "io/lustre.hpp"

namespace weft::io {

// Whether collective accesses go through aggregators.
enum class Aggregation { automatic, enable, disable };
const char* name_of(Aggregation aggregation);

struct Hints {
  // An unknown key, or a value that makes no sense, changes nothing.
  void set(std::string_view key, std::string_view value);
  bool operator==(const Hints&) const = default;

  // Zero leaves these three to Weft.
  std::int64_t buffer_size = 0, aggregators = 0, aggregators_per_node = 0;
  Aggregation reads = Aggregation::automatic, writes = Aggregation::automatic;
  bool syncs_on_close = true;

  // For a file that is being made.
  Striping striping;
  mode_t permissions = 0666;
};

}  // namespace weft::io
