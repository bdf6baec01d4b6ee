// upcxx: the compiler wrapper for UPC++.

#include <cerrno>
#include <cstdlib>

#include "common/words.hpp"
#include "upcxx/modes.hpp"

namespace weft::tools {
namespace {

constexpr char help[] = R"(Usage: upcxx [FLAG...] FILE...

Compiles and links a UPC++ program, which may use MPI too. Other flags go to the compiler (WEFT_CXX, or else c++).

  -codemode=opt|debug    Debug mode checks each call's preconditions (default: debug with -g and no -O,
                         opt with -O and no -g, else UPCXX_CODEMODE, or else opt)
  -threadmode=seq|par    Sets the macro UPCXX_THREADMODE. Threads work in both (default: UPCXX_THREADMODE, or seq)
  -network=NAME          Accepted and ignored: a job finds its network when it starts
  -Wc,FLAG               Passes FLAG on without looking at it
  -show                  Prints the compiler's command line
  -info, --version, --help
)";

// Makefiles ask for the older standards that UPC++ once needed.
std::string at_least_cxx17(const std::string& argument) {
  const size_t year = argument.rfind('+') + 1;
  const bool is_older = argument.starts_with("-std=") && is_one_of(argument.substr(year), {"0x", "11", "1y", "14"});
  return is_older ? argument.substr(0, year) + "17" : argument;
}

int run(const Words& arguments) {
  Modes modes = Modes::from_environment();
  bool names_code_mode = false, debugs = false, optimises = false;
  Words passed_on;
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    const std::string word = next->starts_with("--") ? next->substr(1) : *next, flag = word.substr(0, word.find('='));
    const auto value = [&] {
      if (flag != word) return word.substr(flag.size() + 1);
      if (++next == arguments.end()) stop(exit_status::usage, "{} must be followed by its value", flag);
      return *next;
    };
    if (is_one_of(flag, {"-help", "-h"})) return print(help), EXIT_SUCCESS;
    if (is_one_of(flag, {"-version", "-V", "-info"})) return print(upcxx_version_line()), EXIT_SUCCESS;
    if (flag == "-codemode") {
      modes.set_code_mode(value(), flag);
      names_code_mode = true;
    } else if (flag == "-threadmode") {
      modes.set_thread_mode(value(), flag);
    } else if (flag == "-network") {
      value();
    } else if (word.starts_with("-Wc,")) {
      passed_on.push_back(word.substr(4));
    } else {
      debugs |= word == "-O0" || is_one_of(word, {"-g", "-g1", "-g2", "-g3", "-ggdb", "-ggdb3"});
      optimises |= word.starts_with("-O") && word != "-O0";
      // A bare -O asks for the optimised mode, and not for the compiler's lowest level.
      passed_on.push_back(word == "-O" ? "-O3" : at_least_cxx17(*next));
    }
  }
  if (!names_code_mode && debugs != optimises) modes.is_debug = debugs;
  if (std::string_view(program_invocation_short_name) == "upcxx-info") return print(upcxx_version_line()), EXIT_SUCCESS;
  return run_cxx_wrapper(modes.flags(), passed_on);
}

}  // namespace
}  // namespace weft::tools

int main(int argc, char** argv) { return weft::tools::run_tool(argc, argv, weft::tools::run); }
