// Usage: signal_dispositions LIBRARY. Loading, initialising and finalising MPI leave every signal as it was.
// Runtimes such as Julia's depend on their own handler for SIGSEGV.
#include <dlfcn.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <vector>

namespace {

void own_handler(int) { std::_Exit(EXIT_FAILURE); }

// The handler, its flags and whether it is blocked, for each signal.
auto dispositions() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::vector<std::tuple<void (*)(int), int, int>> all;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    all.emplace_back(action.sa_handler, action.sa_flags, sigismember(&blocked, signal));
  }
  return all;
}

}  // namespace

int main(int, char** argv) {
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGINT, SIGUSR1}) std::signal(signal, own_handler);
  const auto before = dispositions();
  const auto require = [&](bool succeeded, const char* step) {
    if (succeeded && dispositions() == before) return;
    std::fprintf(stderr, "%s %s\n", step, succeeded ? "changed a signal's disposition" : "failed");
    std::exit(EXIT_FAILURE);
  };

  void* library = dlopen(argv[1], RTLD_NOW);
  require(library != nullptr, "dlopen");
  require(reinterpret_cast<int (*)(int*, char***)>(dlsym(library, "MPI_Init"))(nullptr, nullptr) == 0, "MPI_Init");
  require(reinterpret_cast<int (*)()>(dlsym(library, "MPI_Finalize"))() == 0, "MPI_Finalize");
}
