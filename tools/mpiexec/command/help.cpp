// mpiexec --help, from which its manual page is made.

#include <utility>

#include "mpiexec/command/flags.hpp"

namespace weft::tools {
namespace {

// Separated by commas, in lines that start with `indent`.
std::string wrapped(const Words& words, std::string_view indent) {
  constexpr size_t width = 100;
  std::string lines, line;
  for (const std::string& word : words) {
    if (!line.empty() && line.size() + word.size() > width) lines += text("{}{},\n", indent, std::exchange(line, ""));
    line += line.empty() ? word : ", " + word;
  }
  return text("{}{}{}\n", lines, indent, line);
}

std::string entry_for(const Flag& flag) {
  Words names = flag.flags(), variables = flag.variables();
  const bool has_flags = !names.empty();
  if (!has_flags) names.swap(variables);
  for (std::string& name : names)
    if (!flag.value_names.empty() && (!has_flags || &name == &names.back()))
      name += text("{}{}", has_flags ? " " : "=", flag.value_names);
  std::string entry = text("{}      {}\n", wrapped(names, "  "), flag.help);
  if (variables.empty()) return entry;
  variables.front().insert(0, "(also ");
  variables.back() += ")";
  return entry + wrapped(variables, "      ");
}

}  // namespace

std::string help_text() {
  std::string help =
      "Usage: mpiexec [FLAG...] PROGRAM [ARGUMENT...] [: [FLAG...] PROGRAM [ARGUMENT...]]...\n"
      "       mpirun_rsh [FLAG...] [HOST...] [NAME=VALUE...] PROGRAM [ARGUMENT...]\n\n"
      "Starts an MPI job. Programs that were built with MPICH or Open MPI load Weft in its place.\n"
      "Every flag works with one dash or two. Names in capitals are variables, which a flag overrides.\n"
      "MCA_NAME stands for --mca NAME, OMPI_MCA_NAME and PRTE_MCA_NAME.\n";
  for (const Flag& flag : all_flags()) help += flag.spellings.empty() ? text("\n{}\n", flag.help) : entry_for(flag);
  return help;
}

}  // namespace weft::tools
