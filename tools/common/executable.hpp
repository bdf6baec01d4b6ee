// Finding a program's file, and saying why it cannot run.
#pragma once

#include <string>

#include "common/environment.hpp"
#include "common/failure.hpp"

namespace weft::tools {

struct Executable {
  std::string path;
  bool is_binary = false;
  Words needed_libraries;  // Its own DT_NEEDED entries, not those of its libraries.

  // Returns, with errno set, only if it failed. Safe after vfork.
  void execute(char* const* arguments, char* const* environment) const;
  Failure failure_to_execute(int error) const;
};

// Looks along the environment's PATH, then in `working_directory` if there is one, then in the current folder.
Executable find_executable(const std::string& name, const Environment& environment,
                           const std::string& working_directory = "");

// Turns this process into the program.
[[noreturn]] void become(const Executable& executable, const Words& command, const Environment& environment);

}  // namespace weft::tools
