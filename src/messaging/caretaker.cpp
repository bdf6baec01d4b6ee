#include "messaging/caretaker.hpp"

#include <csignal>

namespace weft::messaging {

Caretaker::Caretaker(std::function<std::chrono::microseconds()> serve) {
  // The program's signals must go to the program's threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = std::thread([this, serve = std::move(serve)] {
    for (;;) {
      const std::chrono::microseconds pause = serve();
      std::unique_lock lock(mutex_);
      if (is_ending_) return;
      if (pause.count() > 0) changed_.wait_for(lock, pause);
    }
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Caretaker::~Caretaker() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  rouse();
  thread_.join();
}

}  // namespace weft::messaging
