#include "io/hints.hpp"

#include <array>
#include <charconv>
#include <climits>

namespace weft::io {
namespace {

template <class Number>
void parse(std::string_view text, Number& target, std::int64_t least, std::int64_t most = INT64_MAX, int base = 10) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error == std::errc() && end == text.end() && value >= least && value <= most) target = value;
}

void parse(std::string_view text, Aggregation& target) {
  for (const Aggregation choice : {Aggregation::automatic, Aggregation::enable, Aggregation::disable})
    if (text == name_of(choice)) target = choice;
}

}  // namespace

const char* name_of(Aggregation aggregation) {
  return std::array{"automatic", "enable", "disable"}.at(static_cast<int>(aggregation));
}

void Hints::set(std::string_view key, std::string_view value) {
  if (key == "cb_buffer_size") parse(value, buffer_size, 1);
  if (key == "cb_nodes") parse(value, aggregators, 1);
  if (key == "cb_config_list" && value == "*:*") aggregators_per_node = INT_MAX;
  if (key == "cb_config_list" && value.starts_with("*:")) parse(value.substr(2), aggregators_per_node, 1, INT_MAX);
  if (key == "romio_cb_read") parse(value, reads);
  if (key == "romio_cb_write") parse(value, writes);
  if (key == "romio_no_indep_rw" && value == "true") reads = writes = Aggregation::enable;
  if (key == "collective_buffering" && value == "false") reads = writes = Aggregation::disable;
  if (key == "collective_buffering" && value == "true" && reads == Aggregation::disable && writes == reads)
    reads = writes = Aggregation::automatic;
  if (key == "weft_sync_on_close" && (value == "true" || value == "false")) syncs_on_close = value == "true";
  if (key == "striping_unit") parse(value, striping.size, 1);
  if (key == "striping_factor") parse(value, striping.count, -1);
  if (key == "file_perm") parse(value, permissions, 0, 0777, 8);
}

}  // namespace weft::io
