#include "mpiexec/command/options.hpp"

#include <cstdlib>
#include <map>
#include <utility>

#include "base/settings.hpp"
#include "mpiexec/command/flags.hpp"
#include "mpiexec/command/program_file.hpp"
#include "mpiexec/command/values.hpp"
#include "mpiexec/hosts/allocation.hpp"

namespace weft::tools {
namespace {

using Position = Words::const_iterator;

std::string_view without_dashes(std::string_view flag) { return flag.substr(flag.starts_with("--") ? 2 : 1); }

const Flag& find_flag(std::string_view typed) {
  Words spellings;
  for (const Flag& flag : all_flags()) {
    for (const std::string& spelling : flag.flags()) {
      if (without_dashes(spelling) == without_dashes(typed)) return flag;
      if (flag.apply != refuse) spellings.push_back(spelling);
    }
  }
  const std::optional<std::string> meant = near_typo(typed, spellings);
  stop(exit_status::usage, "unknown flag {}{}. See mpiexec --help", typed, meant ? "; the nearest is " + *meant : "");
}

void take_values(Use& use, Position& next, Position end) {
  const std::string_view names = use.declaration.value_names;
  const size_t count = split(names, ' ').size();
  if (use.values.size() > count) stop(exit_status::usage, "{} takes no value", use.flag);
  while (use.values.size() < count) {
    if (names == "NAME VALUE" && !use.values.empty()) {
      const std::string first = use.value();
      if (const size_t equals = first.find('='); equals != std::string::npos) {
        use.values = {first.substr(0, equals), first.substr(equals + 1)};
        return;
      }
    }
    if (next == end) stop(exit_status::usage, "{} must be followed by {}", use.flag, names);
    use.values.push_back(*next++);
  }
}

bool is_about_placement(Topic topic) { return topic > Topic::ranks_per_host; }

// A variable by the name under which it was set.
struct Found {
  std::string name, value;
};

class Parser {
 public:
  explicit Parser(Dialect dialect) : dialect_(dialect) { options_.programs.emplace_back(); }

  Options parse(const Words& arguments) {
    take_words(arguments, false);
    if (is_launch() && !options_.program_file.empty()) take_program_file();
    if (!is_launch()) return options_;
    if (options_.launch_template.empty()) options_.launch_template = settings::launch_template.text();
    check_against_template();
    for (const Flag& flag : all_flags())
      if (!is_overridden(flag)) take_variable(flag);
    settle_binding();
    return options_;
  }

 private:
  bool is_launch() const { return options_.action == Options::Action::launch; }
  ProgramOptions& program() { return options_.programs.back(); }

  // Of the command line, or of one line of a file of programs.
  void take_words(const Words& words, bool in_file) {
    const auto end = words.end();
    for (auto next = words.begin();; ++next) {
      if (!program().command.empty()) options_.programs.push_back(defaults_);
      while (next != end && next->starts_with('-') && *next != "--" && program().word_count == 0) {
        take_flag(next, end);
        if (!is_launch()) return;
      }
      if (dialect_ == Dialect::mpirun_rsh && !in_file) take_mpirun_rsh_words(next, end);
      const std::string_view opening = dialect_ == Dialect::mpirun_rsh && in_file ? ":" : "--";
      if (next != end && *next == opening && program().word_count == 0) ++next;
      while (next != end && (*next != ":" || std::ssize(program().command) < program().word_count))
        program().command.push_back(*next++);
      // A line of a file may have only flags for the whole job.
      const bool may_lack_program =
          in_file ? program().ranks == defaults_.ranks && program().hosts.empty() : !options_.program_file.empty();
      if (program().command.empty() && !(next == end && may_lack_program))
        stop(exit_status::usage, "no program to run{}. See mpiexec --help",
             options_.programs.size() > 1 && !in_file ? " after \":\"" : "");
      if (next == end) return;
    }
  }

  // Applies the flag at `next` and steps over it and its values.
  void take_flag(Position& next, Position end) {
    const std::string_view word = *next++;
    const size_t equals = word.find('=');
    const Flag& flag = find_flag(word.substr(0, equals));
    Use use{options_, program(), flag, word.substr(0, equals)};
    if (flag.apply == refuse) refuse(use);
    if (equals != std::string_view::npos) use.values.emplace_back(word.substr(equals + 1));
    take_values(use, next, end);
    if (options_.programs.size() > 1 && flag.topic >= Topic::ranks_per_host) {
      if (typed_.contains(&flag) && typed_[&flag].values == use.values) return;
      stop(exit_status::usage,
           "{} holds for all programs, so give it once, before the first. --rankfile places each rank", use.flag);
    }
    typed_[&flag] = {std::string(use.flag), use.values};
    flag.apply(use);
  }

  // mpirun_rsh takes hosts and variables between its flags and the program.
  void take_mpirun_rsh_words(Position& next, Position end) {
    const auto is_no_host = [](const std::string& word) { return word.find_first_of("/=") != std::string::npos; };
    const int ranks = program().ranks.value_or(0);
    if (options_.hosts.empty() && program().hosts.empty() && ranks > 0 && end - next > ranks &&
        std::none_of(next, next + ranks, is_no_host)) {
      const Words flag{"-hosts", join(Words(next, next + ranks), ",")};
      auto start = flag.begin();
      take_flag(start, flag.end());
      next += ranks;
    }
    for (size_t equals; next != end && (equals = next->find('=')) < next->find('/') && equals > 0; ++next)
      options_.environment.assignments.emplace_back(next->substr(0, equals), next->substr(equals + 1));
  }

  // What the command line says of a program then holds for each one in the file.
  void take_program_file() {
    const std::string path = std::exchange(options_.program_file, "");
    if (!options_.programs.front().command.empty())
      stop(exit_status::usage, "the programs are in {}, so the command line must name none", path);
    if (!program().hosts.listed.empty()) options_.hosts.listed = std::exchange(program().hosts.listed, {});
    defaults_ = program();
    read_program_file(path, [&](const Words& words) {
      take_words(words, true);
      if (!options_.program_file.empty()) stop(exit_status::usage, "a file of programs cannot name another");
    });
    if (is_launch() && program().command.empty())
      stop(exit_status::usage, "the file of programs {} ends without a program", path);
  }

  void check_against_template() const {
    if (options_.launch_template.empty()) return;
    for (const auto& [flag, typed] : typed_) {
      const bool asks_for_nothing = flag->topic == Topic::binding && options_.binding.bind_level == Level::machine;
      if (is_about_placement(flag->topic) && !asks_for_nothing)
        stop(exit_status::usage, "{} has no effect with a launch template: put that launcher's own flag there",
             typed.flag);
    }
  }

  // The launcher of a template gets the variables, and places the ranks by them.
  bool is_overridden(const Flag& flag) const {
    if (is_about_placement(flag.topic) && !options_.launch_template.empty()) return true;
    if (flag.topic == Topic::other || flag.topic == Topic::placement) return typed_.contains(&flag);
    return std::ranges::any_of(typed_, [&](const auto& entry) { return entry.first->topic == flag.topic; });
  }

  void take_variable(const Flag& flag) {
    for (const std::string& name : flag.variables()) {
      const std::optional<Found> found = look_up(name);
      if (!found || found->value.empty()) continue;
      if (!flag.value_names.empty() || parse_switch(found->name, found->value))
        flag.apply({options_, options_.programs.front(), flag, found->name, {found->value}});
      return;
    }
  }

  // The variables that a rank has inherited were meant for its own job, and not for one that it starts.
  std::optional<Found> look_up(const std::string& name) const {
    if (const auto value = last_value(options_.mca_parameters, name)) return Found{name.substr(4), *value};
    for (const std::string& spelling : name.starts_with("MCA_") ? Words{"OMPI_" + name, "PRTE_" + name} : Words{name}) {
      if (const auto value = given_to_ranks(spelling)) return Found{spelling, *value};
      if (const char* value = is_nested_ ? nullptr : std::getenv(spelling.c_str())) return Found{spelling, value};
    }
    return std::nullopt;
  }

  // Intel MPI and MVAPICH read their variables in the ranks, so scripts also set them with -genv and -env.
  std::optional<std::string> given_to_ranks(const std::string& name) const {
    const auto value_for = [&](const ProgramOptions& program) {
      const auto own = last_value(program.environment.assignments, name);
      return own ? own : last_value(options_.environment.assignments, name);
    };
    std::optional<std::string> first = value_for(options_.programs.front());
    for (const ProgramOptions& program : options_.programs)
      if (value_for(program) != first)
        stop(exit_status::usage, "{} holds for all programs, so set it once, with -genv. --rankfile places each rank",
             name);
    return first;
  }

  static std::optional<std::string> last_value(const Assignments& assignments, const std::string& name) {
    const auto found = std::find_if(assignments.rbegin(), assignments.rend(),
                                    [&](const auto& assignment) { return assignment.first == name; });
    return found == assignments.rend() ? std::nullopt : std::optional(found->second);
  }

  void settle_binding() {
    BindingPolicy& binding = options_.binding;
    if (options_.has_depth_of_openmp && binding.bind_level == Level::hwthread && binding.listed_cpus.empty()) {
      const Found threads = look_up("OMP_NUM_THREADS").value_or(Found());
      if (threads.value.empty())
        binding.bind_to(Level::machine);
      else
        binding.cpus_per_rank = parse_count(threads.value.substr(0, threads.value.find(',')), threads.name);
    }
    if (binding.cpus_per_rank && !binding.listed_cpus.empty())
      stop(exit_status::usage, "each rank is to get {}, but also the CPUs of a list. Ask for one of the two",
           counted(*binding.cpus_per_rank, "core"));
    // As in PALS, a depth does not widen a list or a larger part.
    if (options_.depth && binding.listed_cpus.empty() && !binding.cpus_per_rank) {
      if (!binding.bind_level) binding.bind_in_system_order();
      if (binding.bind_level <= Level::core) binding.cpus_per_rank = options_.depth;
    }
    if (!binding.bind_level && !binding.cpus_per_rank) binding.bind_level = options_.implied_bind_level;
    if (binding.cpus_per_rank && binding.bind_level > Level::core && binding.bind_level != Level::machine)
      stop(exit_status::usage, "each rank is to get {}, but also to be bound to a larger part. Ask for one of the two",
           counted(*binding.cpus_per_rank, "core"));
  }

  struct Typed {
    std::string flag;
    Words values;
  };

  const Dialect dialect_;
  const bool is_nested_ = was_started_by_rank();
  Options options_;
  ProgramOptions defaults_;
  std::map<const Flag*, Typed> typed_;
};

}  // namespace

Options parse_options(const Words& arguments, Dialect dialect) { return Parser(dialect).parse(arguments); }

}  // namespace weft::tools
