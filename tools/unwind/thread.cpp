#include "unwind/thread.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <chrono>
#include <fstream>
#include <thread>

#include "base/error.hpp"

namespace weft::tools {

bool read_memory(pid_t process, std::uint64_t address, void* into, size_t bytes) {
  const iovec local{into, bytes}, remote{reinterpret_cast<void*>(address), bytes};
  return process_vm_readv(process, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes);
}

#if defined(__x86_64__)

Registers registers_in(const mcontext_t& context) {
  Registers registers{{}, static_cast<std::uint64_t>(context.gregs[REG_RIP])};
  for (const int index : {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
                          REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15})
    registers.numbered.push_back(context.gregs[index]);
  return registers;
}

static Registers registers_in(const user_regs_struct& it) {
  return {{it.rax, it.rdx, it.rcx, it.rbx, it.rsi, it.rdi, it.rbp, it.rsp, it.r8, it.r9, it.r10, it.r11, it.r12, it.r13,
           it.r14, it.r15},
          it.rip};
}

Registers before_call(Registers registers, pid_t process) {
  std::uint64_t& stack_pointer = registers.numbered[7];
  read_memory(process, stack_pointer, &registers.program_counter, sizeof(void*));
  stack_pointer += sizeof(void*);
  --registers.program_counter;
  return registers;
}

#elif defined(__aarch64__)

template <class State>
static Registers registers_of(const State& state) {
  Registers registers{{std::begin(state.regs), std::end(state.regs)}, state.pc};
  registers.numbered.push_back(state.sp);
  return registers;
}

Registers registers_in(const mcontext_t& context) { return registers_of(context); }
static Registers registers_in(const user_regs_struct& state) { return registers_of(state); }

Registers before_call(Registers registers, pid_t) {
  registers.program_counter = registers.numbered[30] - 1;
  return registers;
}

#endif

StoppedThread::StoppedThread(pid_t thread) : thread_(thread) {
  using namespace std::chrono_literals;
  if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0 || ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) != 0)
    fail_with_errno("attach to the process");
  // A thread that waits for a file system does not stop. It is let go when this program ends.
  const auto start = std::chrono::steady_clock::now();
  int status = 0;
  while (waitpid(thread, &status, WNOHANG | __WALL) == 0) {
    std::string state, function;
    std::getline(std::ifstream(text("/proc/{}/stat", thread)), state);
    if (state.find(") D ") != std::string::npos && std::chrono::steady_clock::now() > start + 50ms) {
      std::ifstream(text("/proc/{}/wchan", thread)) >> function;
      fail(ErrorClass::other, "it waits inside the kernel, in {}", function);
    }
    std::this_thread::sleep_for(100us);
  }
  if (!WIFSTOPPED(status)) fail(ErrorClass::other, "the process has ended");
  if (status >> 16 != PTRACE_EVENT_STOP) intercepted_signal_ = WSTOPSIG(status);
}

StoppedThread::~StoppedThread() { ptrace(PTRACE_DETACH, thread_, nullptr, intercepted_signal_); }

Registers StoppedThread::registers() const {
  user_regs_struct state{};
  iovec buffer{&state, sizeof state};
  if (ptrace(PTRACE_GETREGSET, thread_, long{NT_PRSTATUS}, &buffer) != 0) fail_with_errno("read the registers");
  return registers_in(state);
}

}  // namespace weft::tools
