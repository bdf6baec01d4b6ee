#include "datatype/gpu/step_tables.hpp"

#include <algorithm>

namespace weft::datatype {
namespace {

constexpr std::int64_t least_capacity = 1 << 20;

std::uint64_t entry_count(const Body& body) { return body.blocks().size() + body.steps().size(); }

// A body that is named several times is listed once.
std::vector<StepEntry> flatten(const Body& root) {
  std::vector<const Body*> bodies{&root};
  std::unordered_map<const Body*, std::uint64_t> first_entries;
  std::uint64_t planned = entry_count(root);
  std::vector<StepEntry> entries;
  for (std::size_t next = 0; next < bodies.size(); ++next) {
    const Body& body = *bodies[next];
    for (const Block& block : body.blocks())
      entries.push_back({Offset(block.position), block.offset, 0, Offset(block.length), 0, 0});
    for (const Step& step : body.steps()) {
      entries.push_back({Offset(step.position), step.offset, step.stride, Offset(step.size), 0, 0});
      if (!step.body) continue;
      const auto [first, is_new] = first_entries.try_emplace(step.body, planned);
      entries.back().list = first->second * sizeof(StepEntry);
      entries.back().count = entry_count(*step.body);
      if (!is_new) continue;
      bodies.push_back(step.body);
      planned += entry_count(*step.body);
    }
  }
  return entries;
}

}  // namespace

std::optional<StepTable> StepTables::of(const Body& body) {
  if (const auto found = kept_.find(&body); found != kept_.end()) return found->second.table;
  const std::vector<StepEntry> entries = flatten(body);
  const auto bytes = std::as_bytes(std::span(entries));
  if (!make_room(std::ssize(bytes))) return std::nullopt;
  StepTable table{address_of(memory_ + used_), entry_count(body)};
  for (const StepEntry& entry : entries) table.bits |= entry.offset | entry.stride | entry.size;
  context_.copy(memory_ + used_, bytes.data(), std::ssize(bytes));
  context_.wait();
  used_ += std::ssize(bytes);
  kept_[&body] = {table, body.weak_from_this()};
  return table;
}

bool StepTables::make_room(std::int64_t size) {
  if (used_ + size <= capacity_) return true;
  if (memory_) context_.wait_for_both_streams();
  kept_.clear();
  used_ = 0;
  // A copy between two layouts needs both of their tables by turns.
  const std::int64_t wanted = std::max(least_capacity, 4 * size);
  if (wanted <= capacity_) return true;
  if (memory_) context_.driver.require(context_.driver.common.free(memory_), "free device memory");
  memory_ = context_.allocate(wanted);
  capacity_ = memory_ ? wanted : 0;
  return memory_ != nullptr;
}

}  // namespace weft::datatype
