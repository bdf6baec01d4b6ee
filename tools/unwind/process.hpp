// Another process's code, as libdw sees it.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>

#include "unwind/thread.hpp"

namespace weft::tools {

class Process {
 public:
  explicit Process(pid_t id);

  // An address within each call, from the innermost. Only once, and while the thread stands still.
  std::vector<Dwarf_Addr> unwind(Registers registers);
  // Null if no file is mapped there.
  Dwfl_Module* file_at(Dwarf_Addr address) const;

 private:
  pid_t id_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Registers registers_;
};

}  // namespace weft::tools
