#include "common/executable.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "common/elf.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"

namespace weft::tools {
namespace {

Words candidate_paths(const std::string& name, const Environment& environment, const std::string& working_directory) {
  Words paths;
  if (name.find('/') == std::string::npos)
    for (const std::string& folder : split(environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ':'))
      paths.push_back(absolute_path(text("{}/{}", folder, name), working_directory));
  if (!working_directory.empty()) paths.push_back(absolute_path(name, working_directory));
  paths.push_back(absolute_path(name));
  return paths;
}

}  // namespace

void Executable::execute(char* const* arguments, char* const* environment) const {
  // execvpe hands a script without "#!" to the shell, but would do the same with another machine's binary.
  (is_binary ? execve : execvpe)(path.c_str(), arguments, environment);
}

Failure Executable::failure_to_execute(int error) const {
  const char* cause = error == ENOENT    ? "the interpreter or loader that it names does not exist"
                      : error == ENOEXEC ? "it is not a program for this kind of machine"
                                         : std::strerror(error);
  return {exit_status::cannot_execute, text("cannot run {}: {}", path, cause)};
}

Executable find_executable(const std::string& name, const Environment& environment,
                           const std::string& working_directory) {
  const char* obstacle = nullptr;
  for (const std::string& path : candidate_paths(name, environment, working_directory)) {
    struct stat file {};
    if (name.empty() || stat(path.c_str(), &file) != 0) continue;
    if (S_ISDIR(file.st_mode)) {
      obstacle = "it is a folder";
    } else if (!S_ISREG(file.st_mode) || access(path.c_str(), X_OK) != 0) {
      obstacle = "it is not executable";
    } else {
      const std::optional<Words> needed = needed_libraries(path);
      return {path, needed.has_value(), needed.value_or(Words())};
    }
  }
  if (obstacle) stop(exit_status::cannot_execute, "cannot run \"{}\": {}", name, obstacle);
  stop(exit_status::not_found, "cannot run \"{}\": {}", name,
       name.find('/') == std::string::npos ? "it is not in PATH or the working directory" : "there is no such file");
}

void become(const Executable& executable, const Words& command, const Environment& environment) {
  const std::vector<char*> arguments = c_array(command);
  const std::vector<char*> variables = c_array(environment.entries());
  executable.execute(arguments.data(), variables.data());
  throw executable.failure_to_execute(errno);
}

}  // namespace weft::tools
