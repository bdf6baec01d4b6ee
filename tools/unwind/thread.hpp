// Where a thread of another process stands.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <cstdint>
#include <vector>

namespace weft::tools {

struct Registers {
  std::vector<std::uint64_t> numbered;  // As DWARF numbers them.
  std::uint64_t program_counter = 0;
};

bool read_memory(pid_t process, std::uint64_t address, void* into, size_t bytes);

// As they were when the signal came.
Registers registers_in(const mcontext_t& context);
// The caller's, of a function that has not run its first instruction.
Registers before_call(Registers registers, pid_t process);

// Holds a thread still, or fails with the reason.
class StoppedThread {
 public:
  explicit StoppedThread(pid_t thread);
  StoppedThread(const StoppedThread&) = delete;
  StoppedThread& operator=(const StoppedThread&) = delete;
  ~StoppedThread();

  Registers registers() const;

 private:
  pid_t thread_;
  long intercepted_signal_ = 0;
};

}  // namespace weft::tools
