// A module file can be read only by the compiler that made it. Those in include/ are the build's gfortran's. Any other
// compiler gets a folder under its own name, with its module files and a library of what they compile to.
#pragma once

#include "common/failure.hpp"

namespace weft::tools {

class FortranModules {
 public:
  // The compiler's command may have further words, as in "ccache gfortran -m64".
  explicit FortranModules(Words compiler);

  bool is_for_gfortran() const { return name_.find("gfortran") != std::string::npos; }
  const std::string& folder() const { return folder_; }
  std::string library() const { return "weft_modules_" + name_; }
  bool exist() const;

  // Turns this process into the compiler.
  [[noreturn]] void make(const Words& options) const;

 private:
  std::string library_file() const { return "lib" + library() + ".so"; }

  Words compiler_;
  std::string name_, folder_;
};

}  // namespace weft::tools
