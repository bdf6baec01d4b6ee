// The `weft` command.

#include <cerrno>
#include <cstdlib>

#include "base/settings.hpp"
#include "common/executable.hpp"
#include "common/paths.hpp"
#include "common/redirection.hpp"
#include "common/words.hpp"
#include "weft/families.hpp"
#include "weft/status.hpp"

namespace weft::tools {
namespace {

constexpr std::string_view usage = R"(Usage: weft COMMAND

  doctor [--json] [--report FILE]
                              Check this host; started as a job, check every host and link, and time them for a report
  status [--stacks] [PID]     Show what your ranks on this host are waiting for, or your jobs' merged stacks
  exec PROGRAM [ARGUMENT...]  Run a program that was built with MPICH or Open MPI, with Weft in its place
  settings [--markdown]       List the settings and their values, or print their page of the manual
  --help, --version
)";

[[noreturn]] void exec(Words command) {
  if (!command.empty() && command[0] == "--") command.erase(command.begin());
  if (command.empty()) stop(exit_status::usage, "exec needs a program to run");
  Environment environment = Environment::inherited();
  const Executable executable = find_executable(command[0], environment);
  redirect_to_weft(executable, environment);
  become(executable, command, environment);
}

// It is a program of its own, since it needs the library.
[[noreturn]] void doctor(Words flags) {
  flags.insert(flags.begin(), installation_prefix() + "/lib/weft/doctor");
  const Environment environment = Environment::inherited();
  become(find_executable(flags[0], environment), flags, environment);
}

void list_settings() {
  for (const settings::Setting* setting : settings::all) {
    const std::string value = setting->text();
    const std::string note =
        value == setting->default_value
            ? " (the default)"
            : text(" (default: {})", setting->default_value.empty() ? "unset" : setting->default_value);
    print(text("{}={}{}\n    {}\n", setting->name, value, note, setting->meaning));
  }
  for (const std::string& sentence : settings::mistyped_names())
    std::fputs(Failure{0, sentence}.line().c_str(), stderr);
  for (const settings::Setting* setting : settings::all) setting->check();
}

void print_settings_page() {
  print(
      "# Settings\n\n"
      "Settings are environment variables. `weft settings` lists them with their present values.\n"
      "`make format` writes this page from `src/base/settings.hpp`.\n\n"
      "| Setting | Default | Meaning |\n|---|---|---|\n");
  for (const settings::Setting* setting : settings::all)
    print(text("| `{}` | {} | {} |\n", setting->name,
               setting->default_value.empty() ? "unset" : text("`{}`", setting->default_value), setting->meaning));
}

void show_settings(const Words& flags) {
  if (flags.empty())
    list_settings();
  else if (flags == Words{"--markdown"})
    print_settings_page();
  else
    stop(exit_status::usage, "settings takes only --markdown, not \"{}\"", join(flags, " "));
}

void obey(const Words& arguments) {
  if (arguments.empty()) stop(exit_status::usage, "no command given; see weft --help");
  const std::string& command = arguments[0];
  const Words rest(arguments.begin() + 1, arguments.end());
  if (command == "exec")
    exec(rest);
  else if (command == "doctor")
    doctor(rest);
  else if (command == "status")
    show_status(rest);
  else if (command == "settings")
    show_settings(rest);
  else if (is_one_of(command, {"--help", "-h", "help"}))
    print(usage);
  else if (command == "--version")
    print("Weft " WEFT_VERSION "\n");
  else
    stop(exit_status::usage, "unknown command \"{}\"; the nearest is \"{}\"", command,
         nearest(command, {"doctor", "status", "exec", "settings", "--help", "--version"}));
}

int run(const Words& arguments) {
  const std::string_view name = program_invocation_short_name;
  (name == "mpichversion" ? act_as_mpichversion : name == "ompi_info" ? act_as_ompi_info : obey)(arguments);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace weft::tools

int main(int argc, char** argv) { return weft::tools::run_tool(argc, argv, weft::tools::run); }
