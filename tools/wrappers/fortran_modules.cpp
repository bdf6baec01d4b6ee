#include "wrappers/fortran_modules.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/settings.hpp"
#include "common/executable.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"

namespace weft::tools {

FortranModules::FortranModules(Words compiler) : compiler_(std::move(compiler)) {
  const auto options = std::find_if(compiler_.begin() + 1, compiler_.end(),
                                    [](const std::string& word) { return word.starts_with('-'); });
  name_ = base_name(options[-1]);
  const std::string chosen = settings::fortran_modules.text();
  folder_ = (chosen.empty() ? installation_prefix() + "/lib/weft/fortran" : absolute_path(chosen)) + "/" + name_;
}

// The library is written last, so a compiler that failed leaves none.
bool FortranModules::exist() const { return access((folder_ + "/" + library_file()).c_str(), R_OK) == 0; }

void FortranModules::make(const Words& options) const {
  const Environment environment = Environment::inherited();
  Executable executable = find_executable(compiler_[0], environment);
  executable.path = absolute_path(executable.path);

  // Every compiler can write module files to its working directory.
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (!error) std::filesystem::current_path(folder_, error);
  if (error)
    stop(exit_status::failed, "cannot make {}: {}. Set {} to a folder of your own", folder_, error.message(),
         settings::fortran_modules.name);

  Words command = compiler_;
  command[0] = executable.path;
  // It warns that `mpi` and `mpi_f08` give the predefined callbacks different interfaces, as the standard does.
  if (name_.find("flang") != std::string::npos) command.emplace_back("-w");
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(),
                 {"-fPIC", "-shared", installation_prefix() + "/share/weft/mpi.F90", "-o", library_file()});
  become(executable, command, environment);
}

}  // namespace weft::tools
