#include "upcxx/modes.hpp"

#include <cstdlib>

#include "common/paths.hpp"
#include "common/words.hpp"

namespace weft::tools {

Modes Modes::from_environment() {
  Modes modes;
  if (const char* word = std::getenv("UPCXX_CODEMODE"); word && *word) modes.set_code_mode(word, "UPCXX_CODEMODE");
  if (const char* word = std::getenv("UPCXX_THREADMODE"); word && *word)
    modes.set_thread_mode(word, "UPCXX_THREADMODE");
  return modes;
}

void Modes::set_code_mode(const std::string& word, std::string_view source) {
  is_debug = is_one_of(lower_case(word), {"debug", "g", "o0"});
  if (!is_debug && !is_one_of(lower_case(word), {"opt", "o", "o1", "o2", "o3"}))
    stop(exit_status::usage, "{} is \"{}\" but must be opt or debug", source, word);
}

void Modes::set_thread_mode(const std::string& word, std::string_view source) {
  is_parallel = lower_case(word) == "par";
  if (!is_parallel && lower_case(word) != "seq")
    stop(exit_status::usage, "{} is \"{}\" but must be seq or par", source, word);
}

// Programs test the names with GASNET in them to learn the thread mode.
Words Modes::definitions() const {
  Words words{"-DUPCXX_BACKEND=1", is_parallel ? "-DUPCXX_BACKEND_GASNET_PAR=1" : "-DUPCXX_BACKEND_GASNET_SEQ=1"};
  if (is_parallel) words.push_back("-DUPCXX_THREADMODE=1");
  if (!is_debug) words.push_back("-DUPCXX_CODEMODE=1");
  return words;
}

Words Modes::compiler_options() const { return {"-std=gnu++17", "-pthread", is_debug ? "-g" : "-O3"}; }

// With MPI, so that one command builds a program that uses both.
Flags Modes::flags() const {
  Flags flags{.include_folders{installation_prefix() + "/include"},
              .library_folders{installation_prefix() + "/lib"},
              .libraries{"upcxx", "mpi"},
              .options = compiler_options()};
  std::ranges::copy(definitions(), std::back_inserter(flags.options));
  return flags;
}

std::string upcxx_version_line() { return "UPC++ version 2023.9.0 (Weft " WEFT_VERSION ")\n"; }

}  // namespace weft::tools
