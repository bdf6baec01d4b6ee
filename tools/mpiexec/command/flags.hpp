// Every flag of mpiexec in every launcher's spelling, with the variables that stand for it.
#pragma once

#include <span>
#include <string_view>

#include "common/words.hpp"
#include "mpiexec/command/options.hpp"

namespace weft::tools {

struct Flag;

// A flag as it was typed, or a variable, with its values.
struct Use {
  Options& options;
  ProgramOptions& program;
  const Flag& declaration;
  std::string_view flag;
  Words values;

  const std::string& value() const { return values[0]; }
  int count() const { return parse_count(value(), flag); }
};

// A flag overrides the variables of its own row. One about hosts, mapping or binding overrides all of that topic.
enum class Topic {
  other,
  hosts,
  // These hold for all programs, or are refused.
  ranks_per_host,
  mapping,
  binding,
  placement,
};

struct Flag {
  // Flags, which work with one dash or two, and variables. MCA_NAME is Open MPI's parameter NAME, however it is set.
  // A row without any is a heading.
  std::string_view spellings;
  // One word for each value. NAME VALUE may be typed as NAME=VALUE. With none, a variable is on or off.
  std::string_view value_names;
  std::string_view help;
  void (*apply)(const Use&) = nullptr;
  Topic topic = Topic::other;

  Words flags() const;
  Words variables() const;
};

// Of two variables that disagree, the later wins.
std::span<const Flag> all_flags();

// Stops with the row's help as the reason.
[[noreturn]] void refuse(const Use& use);

}  // namespace weft::tools
