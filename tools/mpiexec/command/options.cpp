#include "mpiexec/options.hpp"

#include <cstdlib>

#include "base/settings.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "mpiexec/hosts/host_file.hpp"

namespace weft::tools {
namespace {

// A flag as it was typed, with its values.
struct Use {
  Options& options;
  std::string_view flag;
  Words values;

  ProgramOptions& program() const { return options.programs.back(); }
  int count() const { return parse_count(values[0], flag); }
};

enum class Values {
  none,
  one,
  two,
  assignment,  // NAME VALUE, or NAME=VALUE
};

struct Flag {
  std::string_view spellings;  // Each works with one dash or two.
  Values values;
  std::string_view value_names;
  std::string_view help;
  void (*apply)(const Use&);
};

void assign(EnvironmentOptions& environment, const Use& use, const std::string& name, const std::string& value) {
  if (name.empty()) stop(exit_status::usage, "{} needs the name of a variable", use.flag);
  environment.assignments.emplace_back(name, value);
}

void inherit_only(EnvironmentOptions& environment, const std::string& list) {
  environment.inherit_all = false;
  for (const std::string& name : split(list, ',')) environment.inherited_names.push_back(name);
}

void export_variable(const Use& use) {
  // As in Open MPI, flags before the first program hold for all programs.
  EnvironmentOptions& environment =
      use.options.programs.size() == 1 ? use.options.environment : use.program().environment;
  const std::string& variable = use.values[0];
  if (const size_t equals = variable.find('='); equals != std::string::npos)
    assign(environment, use, variable.substr(0, equals), variable.substr(equals + 1));
  else
    environment.inherited_names.push_back(variable);
}

void add_hosts(const Use& use, const Hosts& hosts) {
  use.options.hosts.insert(use.options.hosts.end(), hosts.begin(), hosts.end());
}

std::string_view without_dashes(std::string_view flag) { return flag.substr(flag.starts_with("--") ? 2 : 1); }

void ignore(const Use&) {}

constexpr Flag flags[] = {
    {"-n -np -c", Values::one, "N", "Start N ranks of the program (default: one per slot of the hosts, or per core)",
     [](const Use& use) { use.program().ranks = use.count(); }},
    {"-wdir -wd", Values::one, "FOLDER", "Start the program in this folder",
     [](const Use& use) { use.program().working_directory = use.values[0]; }},
    {"-gwdir", Values::one, "FOLDER", "Start all programs in this folder",
     [](const Use& use) { use.options.working_directory = use.values[0]; }},
    {"-env", Values::assignment, "NAME VALUE", "Set a variable for the program",
     [](const Use& use) { assign(use.program().environment, use, use.values[0], use.values[1]); }},
    {"-envlist", Values::one, "NAME,...", "Pass only these of the launcher's variables to the program",
     [](const Use& use) { inherit_only(use.program().environment, use.values[0]); }},
    {"-envnone", Values::none, "", "Pass none of them",
     [](const Use& use) { use.program().environment.inherit_all = false; }},
    {"-envall", Values::none, "", "Pass all of them (the default)",
     [](const Use& use) { use.program().environment.inherit_all = true; }},
    {"-genv", Values::assignment, "NAME VALUE", "Like -env, for all programs",
     [](const Use& use) { assign(use.options.environment, use, use.values[0], use.values[1]); }},
    {"-genvlist", Values::one, "NAME,...", "Like -envlist, for all programs",
     [](const Use& use) { inherit_only(use.options.environment, use.values[0]); }},
    {"-genvnone", Values::none, "", "Like -envnone, for all programs",
     [](const Use& use) { use.options.environment.inherit_all = false; }},
    {"-genvall", Values::none, "", "Like -envall, for all programs",
     [](const Use& use) { use.options.environment.inherit_all = true; }},
    {"-x", Values::one, "NAME[=VALUE]", "Set a variable, or pass it on", export_variable},
    {"-initial-errhandler", Values::one, "NAME", "Set WEFT_INITIAL_ERRHANDLER for the program",
     [](const Use& use) { assign(use.program().environment, use, settings::initial_handler.name, use.values[0]); }},
    {"-memory-alloc-kinds", Values::one, "KIND,...", "Set WEFT_MEMORY_ALLOC_KINDS for the program",
     [](const Use& use) { assign(use.program().environment, use, settings::memory_kinds.name, use.values[0]); }},
    {"--profile", Values::one, "FILE", "Write a profile of the job: a page, or only its numbers if FILE ends in .json",
     [](const Use& use) {
       assign(use.options.environment, use, settings::profile.name, absolute_path(use.values[0]));
     }},
    {"--timeline", Values::one, "FILE", "Write a timeline of the job's MPI calls, which Perfetto opens",
     [](const Use& use) {
       assign(use.options.environment, use, settings::timeline.name, absolute_path(use.values[0]));
     }},
    {"--bind-to", Values::one, "LEVEL[:N]",
     "Bind each rank to N of hwthread, core, l1cache, l2cache, l3cache, numa or package; or none; or user:0,2+3,...\n"
     "      (default: an equal share of the cores, or none if ranks outnumber them)",
     [](const Use& use) { use.options.binding.set_bind_to(use.values[0]); }},
    {"--map-by", Values::one, "[ppr:N:]LEVEL[:PE=N]", "Deal the ranks out over the parts of this level in turn",
     [](const Use& use) { use.options.binding.set_map_by(use.values[0]); }},
    {"--cpus-per-rank --cpus-per-proc", Values::one, "N", "Bind each rank to N cores",
     [](const Use& use) { use.options.binding.cpus_per_rank = use.count(); }},
    {"--gpus-per-rank -gpus-per-proc", Values::one, "N", "Show each rank only the N GPUs that are nearest to its cores",
     [](const Use& use) { use.options.binding.gpus_per_rank = use.count(); }},
    {"--use-hwthread-cpus", Values::none, "", "Count hardware threads as cores",
     [](const Use& use) { use.options.binding.cpu = Level::hwthread; }},
    {"--report-bindings", Values::none, "", "Print each rank's CPUs before it starts",
     [](const Use& use) { use.options.report_bindings = true; }},
    {"-l --label -prepend-rank --tag-output", Values::none, "", "Start each line of output with [RANK]",
     [](const Use& use) { use.options.label_output = true; }},
    {"--timeout", Values::one, "SECONDS", "End the job after this long (default: MPIEXEC_TIMEOUT, or never)",
     [](const Use& use) { use.options.time_limit_seconds = use.count(); }},
    {"-host -hosts -H", Values::one, "HOST[:SLOTS],...",
     "Where to run (default: the Slurm, Flux or PBS allocation, or this host)",
     [](const Use& use) { add_hosts(use, parse_host_list(use.values[0], use.flag)); }},
    {"-f -hostfile -machinefile", Values::one, "FILE",
     "The same from a file, with lines NAME, NAME:SLOTS or NAME slots=SLOTS",
     [](const Use& use) { add_hosts(use, read_host_file(use.values[0])); }},
    {"--words", Values::one, "N", "The next N words are the program and its arguments, even if one is a colon",
     [](const Use& use) { use.options.programs.back().word_count = use.count(); }},
    {"-ppn -N --npernode -perhost", Values::one, "N", "Ranks per host",
     [](const Use& use) { use.options.ranks_per_host = use.count(); }},
    {"-launcher -bootstrap", Values::one, "NAME",
     "ssh or rsh: use that even inside an allocation. fork: ignore the allocation",
     [](const Use& use) { use.options.launcher = use.values[0]; }},
    {"-ssh -rsh", Values::none, "", "The same as -launcher ssh and -launcher rsh",
     [](const Use& use) { use.options.launcher = without_dashes(use.flag); }},
    {"-launcher-exec -bootstrap-exec --remote-shell", Values::one, "COMMAND",
     "Reach other hosts with this (default: WEFT_REMOTE_SHELL)",
     [](const Use& use) { use.options.remote_shell = use.values[0]; }},
    {"--launch-template", Values::one, "COMMAND",
     "Let another launcher start the ranks, as in 'srun -n %N -- %C' (default: WEFT_LAUNCH_TEMPLATE)",
     [](const Use& use) { use.options.launch_template = use.values[0]; }},
    {"-localhost", Values::one, "HOST", "The name or address at which an allocation's hosts reach this one",
     [](const Use& use) { use.options.own_address = use.values[0]; }},
    {"-h --help", Values::none, "", "Print this text",
     [](const Use& use) { use.options.action = Options::Action::show_help; }},
    {"-V --version -info", Values::none, "", "Print the version",
     [](const Use& use) { use.options.action = Options::Action::show_version; }},
    {"--oversubscribe --allow-run-as-root -q --quiet -enable-x -disable-x -disable-hostname-propagation "
     "--enable-prefix-by-default --noprefix -export -export-all",
     Values::none, "", "", ignore},
    {"-rmk -demux -iface --prefix --rank-by", Values::one, "VALUE", "", ignore},
    {"--mca --gmca --omca --prtemca --pmixmca", Values::two, "KEY VALUE", "", ignore},
};

const Flag& find_flag(std::string_view typed) {
  Words names, spellings;
  for (const Flag& flag : flags) {
    for (const std::string& spelling : split(flag.spellings, ' ')) {
      if (without_dashes(spelling) == without_dashes(typed)) return flag;
      names.emplace_back(without_dashes(spelling));
      spellings.push_back(spelling);
    }
  }
  const auto best = std::find(names.begin(), names.end(), nearest(without_dashes(typed), names));
  stop(exit_status::usage, "unknown flag {}; the nearest is {}. See mpiexec --help", typed,
       spellings[best - names.begin()]);
}

using Position = Words::const_iterator;

// Applies the flag at `next` and steps over it and its values.
void take_flag(Options& options, Position& next, Position end) {
  const std::string_view word = *next++;
  const size_t equals = word.find('=');
  Use use{options, word.substr(0, equals)};
  const Flag& flag = find_flag(use.flag);
  if (equals != std::string_view::npos) {
    if (flag.values == Values::none) stop(exit_status::usage, "{} takes no value", use.flag);
    use.values.emplace_back(word.substr(equals + 1));
  }
  const auto take_values = [&](size_t count) {
    while (use.values.size() < count) {
      if (next == end) stop(exit_status::usage, "{} must be followed by {}", use.flag, flag.value_names);
      use.values.push_back(*next++);
    }
  };
  if (flag.values != Values::none) take_values(1);
  if (flag.values == Values::assignment) {
    const std::string first = use.values[0];
    if (const size_t at = first.find('='); at != std::string::npos)
      use.values = {first.substr(0, at), first.substr(at + 1)};
  }
  if (flag.values == Values::assignment || flag.values == Values::two) take_values(2);
  flag.apply(use);
}

// Hydra and Open MPI both read this variable. A value below 1 means no limit.
std::optional<int> time_limit_from_environment() {
  const char* value = std::getenv("MPIEXEC_TIMEOUT");
  if (!value || !*value || parse_integer(value).value_or(1) < 1) return std::nullopt;
  return parse_count(value, "MPIEXEC_TIMEOUT");
}

// mpirun_rsh takes hosts and variables between its flags and the program.
void take_mpirun_rsh_words(Options& options, Position& next, Position end) {
  const auto is_no_host = [](const std::string& word) { return word.find_first_of("/=") != std::string::npos; };
  const int ranks = options.programs.back().ranks.value_or(0);
  if (options.hosts.empty() && ranks > 0 && end - next > ranks && std::none_of(next, next + ranks, is_no_host)) {
    options.hosts = parse_host_list(join(Words(next, next + ranks), ","), "mpirun_rsh");
    next += ranks;
  }
  for (size_t equals; next != end && (equals = next->find('=')) < next->find('/') && equals > 0; ++next)
    options.environment.assignments.emplace_back(next->substr(0, equals), next->substr(equals + 1));
}

}  // namespace

Options parse_options(const Words& arguments, Dialect dialect) {
  Options options;
  const auto end = arguments.end();
  for (auto next = arguments.begin();; ++next) {
    ProgramOptions& program = options.programs.emplace_back();
    while (next != end && next->starts_with('-') && *next != "--" && program.word_count == 0) {
      take_flag(options, next, end);
      if (options.action != Options::Action::launch) return options;
    }
    if (dialect == Dialect::mpirun_rsh) take_mpirun_rsh_words(options, next, end);
    if (next != end && *next == "--" && program.word_count == 0) ++next;
    while (next != end && (*next != ":" || std::ssize(program.command) < program.word_count))
      program.command.push_back(*next++);
    if (program.command.empty())
      stop(exit_status::usage, "no program to run{}. See mpiexec --help",
           options.programs.size() > 1 ? " after \":\"" : "");
    if (next == end) break;
  }
  if (!options.time_limit_seconds) options.time_limit_seconds = time_limit_from_environment();
  if (options.launch_template.empty()) options.launch_template = settings::launch_template.text();
  return options;
}

std::string help_text() {
  std::string help =
      "Usage: mpiexec [FLAG...] PROGRAM [ARGUMENT...] [: [FLAG...] PROGRAM [ARGUMENT...]]...\n"
      "       mpirun_rsh [FLAG...] [HOST...] [NAME=VALUE...] PROGRAM [ARGUMENT...]\n\n"
      "Starts an MPI job. Programs that were built with MPICH load Weft in its place.\n"
      "Every flag works with one dash or two.\n\n";
  std::string ignored = "\nAccepted for other launchers' scripts, and ignored:\n";
  for (const Flag& flag : flags) {
    Words synopsis{join(split(flag.spellings, ' '), ", ")};
    if (flag.values != Values::none) synopsis.emplace_back(flag.value_names);
    if (flag.apply == ignore) ignored += text("  {}\n", join(synopsis, " "));
    if (!flag.help.empty()) help += text("  {}\n      {}\n", join(synopsis, " "), flag.help);
  }
  return help + ignored;
}

}  // namespace weft::tools
