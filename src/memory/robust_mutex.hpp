// A mutex in shared memory that survives the death of its holder.
#pragma once

#include <pthread.h>

#include <cerrno>

#include "base/error.hpp"

namespace weft::memory {

class RobustMutex {
 public:
  RobustMutex() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    int result = pthread_mutex_init(&mutex_, &attributes);
    // Emulators have no robust futexes.
    if (result == ENOTSUP) {
      pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_STALLED);
      result = pthread_mutex_init(&mutex_, &attributes);
    }
    pthread_mutexattr_destroy(&attributes);
    check(result);
  }
  RobustMutex(const RobustMutex&) = delete;

  void lock() {
    int result = pthread_mutex_lock(&mutex_);
    if (result == EOWNERDEAD) {
      needs_repair = true;
      result = pthread_mutex_consistent(&mutex_);
    }
    check(result);
  }
  void unlock() { pthread_mutex_unlock(&mutex_); }

  // A holder has died. The holder that has repaired what the mutex guards clears this.
  bool needs_repair = false;

 private:
  static void check(int result) {
    if (result == 0) return;
    errno = result;
    fail_with_errno("use a mutex in shared memory");
  }

  pthread_mutex_t mutex_;
};

}  // namespace weft::memory
