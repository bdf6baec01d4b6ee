#include "mpiexec/command/output_values.hpp"

#include "mpiexec/command/values.hpp"
#include "mpiexec/pattern.hpp"

namespace weft::tools {
namespace {

std::string as_pattern(std::string_view name) {
  std::string pattern;
  for (const char letter : name) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

// The 1 stands where Open MPI puts the job's number.
void set_output_files(const Use& use, bool is_folder, const std::string& name) {
  if (name.empty()) stop(exit_status::usage, "{} needs the name of a {}", use.flag, is_folder ? "folder" : "file");
  OutputOptions& output = use.options.output;
  const std::string stem = as_pattern(name) + (is_folder ? "/1/rank.%R/std" : ".1.%R.");
  output.output_file = stem + "out";
  output.errors_file = stem + "err";
  output.shows_files_too = true;
}

}  // namespace

const std::string& checked_pattern(const Use& use) {
  fill_in_rank(use.value(), 0, 1, "");
  return use.value();
}

void set_output(const Use& use, const std::string& value) {
  OutputOptions& output = use.options.output;
  for (const std::string& directive : split(value, ',')) {
    const size_t equals = directive.find('=');
    for (const std::string& field : split(directive, ':')) {
      const bool has_name = equals < field.size() && directive.starts_with(field);
      const std::string word =
          parse_choice(use.flag, has_name ? field.substr(0, equals + 1) : field,
                       {"tag", "tag-detailed", "tag-fullname", "rank", "timestamp", "merge", "merge-stderr-to-stdout",
                        "dir=", "directory=", "file=", "filename=", "copy", "nocopy"});
      if (has_name) set_output_files(use, word.starts_with("dir"), field.substr(equals + 1));
      if (word == "tag" || word == "rank") output.label = rank_label;
      if (word.starts_with("tag-")) output.label = "[%r on %h] ";
      if (word == "timestamp") output.stamps_time = true;
      if (word.starts_with("merge")) output.merges_errors = true;
      if (word.ends_with("copy")) output.shows_files_too = word == "copy";
    }
  }
}

void set_display(const Use& use) {
  for (const std::string& word : split(use.value(), ',')) {
    const std::string what =
        parse_choice(use.flag, word, {"allocation", "alloc", "bindings", "bind", "map", "map-devel"});
    (what.starts_with("alloc") ? use.options.report_slots : use.options.report_bindings) = true;
  }
}

void set_input_rank(const Use& use) {
  use.options.input_rank = parse_integer(use.value());
  if (use.options.input_rank < 0 && lower_case(use.value()) != "none")
    stop(exit_status::usage, "{} takes one rank or none, not \"{}\". For several, let each rank open the file",
         use.flag, use.value());
}

}  // namespace weft::tools
