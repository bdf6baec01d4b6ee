// A second way to the launcher: for a program whose PMI_FD a wrapper has closed, as Python's subprocess does, and for
// one that has crashed (redirect/crash.hpp).
#pragma once

#include <list>
#include <string>

#include "base/descriptor.hpp"
#include "mpiexec/poller.hpp"
#include "status/stacks.hpp"

namespace weft::tools {

class PmiListener {
 public:
  using Admit = std::function<void(int rank, Descriptor socket)>;

  // Where a sandbox forbids listening, ranks still have PMI_FD.
  explicit PmiListener(Admit admit);

  // Of an abstract Unix socket, which lets in only this user's processes.
  const std::string& name() const { return name_; }
  void watch(Poller& poller);

  struct Crash {
    StackRequest request;
    Descriptor socket;  // The process dies when this is closed.
  };
  std::vector<Crash> take_crashes() { return std::exchange(crashes_, {}); }

 private:
  void accept_callers();
  void hear(Descriptor& caller);

  Admit admit_;
  std::string name_;
  Descriptor socket_;
  std::list<Descriptor> callers_;  // Those that have yet to say which rank they are.
  std::vector<Crash> crashes_;
};

}  // namespace weft::tools
