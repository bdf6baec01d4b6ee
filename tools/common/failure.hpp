// How a tool stops: one line on standard error, and an exit status.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace weft::tools {

// The statuses that shells use.
namespace exit_status {
inline constexpr int failed = 1;
inline constexpr int usage = 2;
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
constexpr int of_signal(int signal) { return 128 + signal; }
}  // namespace exit_status

struct Failure {
  int status;
  std::string message;  // Empty where the user has been told already.

  std::string line() const { return message.empty() ? "" : "weft: " + message + "\n"; }
};

template <class... Values>
[[noreturn]] void stop(int status, fmt::format_string<Values...> format, const Values&... values) {
  throw Failure{status, format_text(format, fmt::make_format_args(values...))};
}

using Words = std::vector<std::string>;

// Calls `tool` with the command's arguments, and reports whatever it throws.
int run_tool(int argc, char** argv, int (*tool)(const Words& arguments));

// Writes to standard output, and stops if that fails.
void print(std::string_view output);

}  // namespace weft::tools
