#include "redirect/crash.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "redirect/bare.hpp"

#if defined(__x86_64__)
// Debuggers and unwinders know a signal's frame by these very instructions.
asm(".text\n.hidden weft_return_from_signal\nweft_return_from_signal:\nmovq $15, %rax\nsyscall");
extern "C" [[gnu::visibility("hidden")]] void weft_return_from_signal();
#endif

namespace weft::redirect {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

// The kernel's, which is not libc's.
struct SignalAction {
  Handler handler;
  unsigned long flags;
  void (*restorer)();
  unsigned long mask;
};

constexpr int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
// Beyond what the launcher takes at worst.
constexpr long most_seconds = 30;

sockaddr_un launcher;
Text<16> rank;
bool has_crashed;

Handler handler_of(int signal) {
  SignalAction action;
  return system_call(SYS_rt_sigaction, signal, 0, &action, sizeof action.mask) == 0 ? action.handler : nullptr;
}

void set_handler(int signal, Handler handler) {
#if defined(__x86_64__)
  constexpr unsigned long has_restorer = 0x04000000;
  const SignalAction action{handler, SA_SIGINFO | SA_ONSTACK | has_restorer, weft_return_from_signal, 0};
#else
  const SignalAction action{handler, SA_SIGINFO | SA_ONSTACK, nullptr, 0};
#endif
  system_call(SYS_rt_sigaction, signal, &action, 0, sizeof action.mask);
}

void call_launcher(siginfo_t* info, void* context) {
  const long socket = system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC);
  const timeval patience{most_seconds, 0};
  for (const int option : (const int[]){SO_SNDTIMEO, SO_RCVTIMEO})
    system_call(SYS_setsockopt, socket, SOL_SOCKET, option, &patience, sizeof patience);
  ucred peer;
  socklen_t size = sizeof peer;
  // Once the launcher has gone, anybody could take its socket's name.
  if (system_call(SYS_connect, socket, &launcher, sizeof launcher) != 0 ||
      system_call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.uid != system_call(SYS_geteuid))
    return;
  system_call(SYS_prctl, PR_SET_PTRACER, peer.pid);
  Text<128> request;
  request.size = 0;
  request << crash_request << ' ' << rank.letters << ' ' << reinterpret_cast<unsigned long>(info) << ' '
          << reinterpret_cast<unsigned long>(context) << '\n';
  if (system_call(SYS_sendto, socket, request.letters, request.size, MSG_NOSIGNAL) != request.size) return;
  void (*write_traceback)(int, void* interpreter, void* thread);
  long size_read = -EINTR;
  while (size_read == -EINTR) size_read = system_call(SYS_read, socket, &write_traceback, sizeof write_traceback);
  if (size_read != sizeof write_traceback) return;
  write_traceback(static_cast<int>(socket), nullptr, nullptr);
  system_call(SYS_close, socket);
}

void on_crash(int signal, siginfo_t* info, void* context) {
  const timespec patience{most_seconds, 0};
  if (__atomic_test_and_set(&has_crashed, __ATOMIC_RELAXED))
    system_call(SYS_nanosleep, &patience);  // The first thread ends the process.
  else if (info && context && info->si_code != SI_USER)
    call_launcher(info, context);
  set_handler(signal, nullptr);
  // A faulting instruction runs again, and any other signal arrives as this returns. So a core file shows the crash.
  if (!info || info->si_code <= 0 || (signal == SIGBUS && info->si_code == BUS_MCEERR_AO))
    system_call(SYS_tgkill, system_call(SYS_getpid), system_call(SYS_gettid), signal);
}

// For an overflow of this thread's stack. Sanitizers use one that they find, and unmap it, so it is ample and mapped.
void make_signal_stack() {
  constexpr size_t size = 256 << 10;
  stack_t stack;
  if (system_call(SYS_sigaltstack, 0, &stack) != 0 || stack.ss_flags != SS_DISABLE) return;
  const long start = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  stack = {reinterpret_cast<void*>(start), 0, size};
  if (start > 0) system_call(SYS_sigaltstack, &stack);
}

}  // namespace

void note_crash_listener(const char* listener) {
  while (*listener && *listener != '@') rank << *listener++;
  if (!*listener) return;
  launcher.sun_family = AF_UNIX;
  for (unsigned i = 1; i < sizeof launcher.sun_path && listener[i]; ++i) launcher.sun_path[i] = listener[i];
}

void watch_for_crashes() {
  if (launcher.sun_family != AF_UNIX) return;
  make_signal_stack();
  for (const int signal : crash_signals)
    if (!handler_of(signal)) set_handler(signal, on_crash);
}

void stop_watching_for_crashes() {
  for (const int signal : crash_signals)
    if (handler_of(signal) == on_crash) set_handler(signal, nullptr);
}

}  // namespace weft::redirect
