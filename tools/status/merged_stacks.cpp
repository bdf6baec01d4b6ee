#include "status/merged_stacks.hpp"

#include <cstring>
#include <span>

#include "common/words.hpp"
#include "status/groups.hpp"
#include "status/phrases.hpp"

namespace weft::tools {
namespace {

constexpr size_t most_crashes = 4, most_branches = 8;

using Stacks = std::vector<const Stack*>;

Stacks in_order_of_ranks(std::vector<Stack>& stacks) {
  std::ranges::stable_sort(stacks, {}, &Stack::rank);
  Stacks all;
  for (const Stack& stack : stacks) all.push_back(&stack);
  return all;
}

std::string owners_of(std::span<const Stacks> groups) {
  std::vector<int> ranks;
  for (const Stacks& group : groups)
    for (const Stack* stack : group) ranks.push_back(stack->rank);
  std::ranges::sort(ranks);
  return ranks_in_words(ranks);
}

std::string mention_the_rest(std::span<const Stacks> groups, size_t shown, const std::string& indent) {
  if (groups.size() <= shown) return "";
  return text("{}{}: in {}\n", indent, owners_of(groups.subspan(shown)),
              counted(std::int64_t(groups.size() - shown), "other place"));
}

std::string frame_from_outside(const Stack& stack, size_t depth) {
  return depth < stack.frames.size() ? stack.frames[stack.frames.size() - 1 - depth] : "";
}

std::string draw_from(const Stacks& stacks, size_t depth, const std::string& indent) {
  std::vector<Stacks> groups = group_by(stacks, [&](const Stack* stack) { return frame_from_outside(*stack, depth); });
  // Ranks whose stacks end here have no branch.
  const bool some_end =
      std::erase_if(groups, [&](const Stacks& group) { return depth >= group[0]->frames.size(); }) > 0;
  const auto draw_branch = [&](const Stacks& group, const std::string& margin) {
    return margin + frame_from_outside(*group[0], depth) + "\n" + draw_from(group, depth + 1, margin);
  };
  if (groups.size() == 1 && !some_end && depth > 0) return draw_branch(groups[0], indent);
  std::string lines;
  for (const Stacks& group : std::span(groups).first(std::min(groups.size(), most_branches)))
    lines += text("{}{}:\n{}", indent, owners_of({&group, 1}), draw_branch(group, indent + "  "));
  return lines + mention_the_rest(groups, most_branches, indent);
}

std::string draw_crash(const Stacks& alike) {
  const Stack& first = *alike[0];
  std::string lines = text("  {} crashed", owners_of({&alike, 1}));
  if (first.signal) lines += text(" ({})", strsignal(first.signal));
  if (first.fault_address)
    lines += text("{} on address {:#x}", alike.size() > 1 ? ", the first of them" : "", *first.fault_address);
  lines += ":\n";
  for (const std::string& frame : first.frames) lines += text("    {}\n", frame);
  return lines;
}

}  // namespace

std::string draw_crashes(std::vector<Stack> stacks) {
  const std::vector<Stacks> groups = group_by(in_order_of_ranks(stacks), [](const Stack* stack) {
    return std::to_string(stack->signal) + join(stack->frames, "\n");
  });
  std::string lines;
  for (const Stacks& group : std::span(groups).first(std::min(groups.size(), most_crashes))) lines += draw_crash(group);
  return lines + mention_the_rest(groups, most_crashes, "  ");
}

std::string draw_stack_tree(std::vector<Stack> stacks) { return draw_from(in_order_of_ranks(stacks), 0, "  "); }

}  // namespace weft::tools
