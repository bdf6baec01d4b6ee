// The coroutine type in which collectives are written.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace weft::collective {

// It runs when it is awaited or started, and owns its frame. An empty task has nothing to do.
class [[nodiscard]] Task {
 public:
  struct promise_type {
    std::coroutine_handle<> caller;  // null unless the task has had to suspend
    std::exception_ptr exception;

    struct Return : std::suspend_always {
      static std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> task) noexcept {
        return task.promise().caller ? task.promise().caller : std::noop_coroutine();
      }
    };

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static Return final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { exception = std::current_exception(); }
  };

  Task() = default;
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Task() {
    if (frame_) frame_.destroy();
  }

  // Runs until the first suspension, if any.
  void start() const {
    if (frame_) frame_.resume();
  }
  bool is_done() const { return !frame_ || frame_.done(); }
  void rethrow() const {
    if (frame_ && frame_.promise().exception) std::rethrow_exception(frame_.promise().exception);
  }

  // A task that never suspends is a plain call, so a loop of them cannot deepen the stack.
  bool await_ready() const {
    start();
    return is_done();
  }
  void await_suspend(std::coroutine_handle<> caller) const { frame_.promise().caller = caller; }
  void await_resume() const { rethrow(); }

 private:
  explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace weft::collective
