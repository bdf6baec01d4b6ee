// Signals belong to the program, but some libraries take them when they load or start.
#pragma once

#include <array>
#include <csignal>
#include <thread>

namespace weft {

// At the end of its scope, puts back every disposition that was changed.
class SignalKeeper {
 public:
  SignalKeeper() {
    for (int number = 1; number < NSIG; ++number) sigaction(number, nullptr, &saved_[number]);
  }
  SignalKeeper(const SignalKeeper&) = delete;
  ~SignalKeeper() {
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction now {};
      sigaction(number, nullptr, &now);
      const struct sigaction& saved = saved_[number];
      if (now.sa_handler != saved.sa_handler || now.sa_flags != saved.sa_flags) sigaction(number, &saved, nullptr);
    }
  }

 private:
  std::array<struct sigaction, NSIG> saved_{};
};

// Tells the library's threads from the program's.
inline constexpr char helper_thread_name[] = "weft:helper";

// Starts a thread that takes no signals.
template <class Work>
std::thread start_thread(Work work) {
  struct Blocked {
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before;
  } const blocked;
  std::thread thread(std::move(work));
  pthread_setname_np(thread.native_handle(), helper_thread_name);
  return thread;
}

}  // namespace weft
