// The stacks of this host's ranks. A program of its own reads them (tools/unwind), so that neither a slow symbol table
// nor a missing libdw can take the launcher down.
#pragma once

#include <sys/types.h>

#include <chrono>

#include "base/coder.hpp"
#include "common/failure.hpp"

namespace weft::tools {

struct StackRequest {
  int rank = 0;
  pid_t process = 0;
  // For a thread that has crashed, the addresses of its siginfo_t and ucontext_t. Otherwise the main thread is read.
  std::uint64_t signal_info = 0, context = 0;
};

struct Stack {
  int rank = 0;
  Words frames;  // From the innermost: "relax at halo.c:42".
  int signal = 0;
  std::optional<std::uint64_t> fault_address;
  std::uint64_t traceback_writer = 0;  // If Python has crashed. See redirect/crash.hpp.
};

inline void code_fields(Coder& code, StackRequest& it) { code(it.rank, it.process, it.signal_info, it.context); }
inline void code_fields(Coder& code, Stack& it) {
  code(it.rank, it.frames, it.signal, it.fault_address, it.traceback_writer);
}

// One for each request. A stack that cannot be read within the limit has the reason for its only frame.
std::vector<Stack> read_stacks(const std::vector<StackRequest>& requests,
                               std::chrono::milliseconds limit = std::chrono::seconds(10));

}  // namespace weft::tools
