// How a UPC++ program is compiled. The network is not among the choices, since a job finds it when it starts.
#pragma once

#include "wrappers/wrapper.hpp"

namespace weft::tools {

struct Modes {
  // From UPCXX_CODEMODE and UPCXX_THREADMODE.
  static Modes from_environment();

  // `source` names the flag or variable, for the message if the word is wrong.
  void set_code_mode(const std::string& word, std::string_view source);
  void set_thread_mode(const std::string& word, std::string_view source);

  Words definitions() const;
  Words compiler_options() const;
  Flags flags() const;

  bool is_debug = false, is_parallel = false;
};

std::string upcxx_version_line();

}  // namespace weft::tools
