// Personas: the queues of callbacks that a thread runs when it makes user-level progress.
#pragma once

#include <atomic>

#include "future.hpp"

namespace upcxx {

class persona_scope;

persona& master_persona() noexcept;
persona& current_persona() noexcept;
persona& default_persona() noexcept;
persona_scope& top_persona_scope() noexcept;
persona_scope& default_persona_scope() noexcept;
void liberate_master_persona() noexcept;
bool progress_required(persona_scope& bottom = default_persona_scope()) noexcept;
void discharge(persona_scope& bottom = default_persona_scope()) noexcept;

namespace detail {

// Only the library looks inside these two.
struct persona_state {
  std::atomic<const void*> holder{nullptr};  // stands for the thread
  std::atomic<task*> from_others{nullptr};   // the newest first
  task *first = nullptr, *last = nullptr;
};

struct scope_state {
  persona* held;  // null once it is moved from
  persona* previous;
  scope_state* below;
  bool has_acquired;
};

bool is_active(const persona_state& state) noexcept;
void push_scope(scope_state& scope, persona& held) noexcept;
void pop_scope(scope_state& scope) noexcept;
void move_scope(scope_state& from, scope_state& to) noexcept;

// Fulfils a state that belongs to `home`. Nothing counts a reference to it on the way there.
template <class... T, class... Args>
void fulfil_on(persona& home, state_ptr<T...> state, Args&&... args) {
  enqueue(home, make_closure<task>(
                    [state = std::move(state), values = std::tuple<T...>(std::forward<Args>(args)...)]() mutable {
                      state->emplace(std::move(values));
                      fulfil(*state);
                    }));
}

}  // namespace detail

class persona : public detail::persona_state {
 public:
  constexpr persona() = default;
  persona(const persona&) = delete;

  bool active_with_caller() const { return detail::is_active(*this); }

  template <class Function>
  void lpc_ff(Function&& function) {
    detail::enqueue(*this, detail::make_closure<detail::task>(std::forward<Function>(function)));
  }

  template <class Function>
  auto lpc(Function&& given) -> detail::future_for<std::invoke_result_t<std::decay_t<Function>>> {
    using function_type = std::decay_t<Function>;
    using result = std::invoke_result_t<function_type>;
    typename detail::future_for<result>::upcxx_state answer(1);
    detail::future_for<result> awaited(answer);
    lpc_ff([function = function_type(std::forward<Function>(given)), answer = std::move(answer),
            home = &current_persona()]() mutable {
      if constexpr (std::is_void_v<result>)
        std::move(function)(), detail::fulfil_on(*home, std::move(answer));
      else if constexpr (detail::is_future<result>)
        answer_when_ready(*home, std::move(answer), std::move(function)());
      else
        detail::fulfil_on(*home, std::move(answer), std::move(function)());
    });
    return awaited;
  }

 private:
  template <class... T>
  static void answer_when_ready(persona& home, detail::state_ptr<T...> answer, future<T...> source) {
    if (source.is_ready()) return detail::fulfil_on(home, std::move(answer), std::move(source).result_tuple());
    source.upcxx_await([&home, answer = std::move(answer), source](detail::cascade&) mutable {
      answer_when_ready(home, std::move(answer), std::move(source));
    });
  }
};

class persona_scope : public detail::scope_state {
 public:
  persona_scope(persona& target) : scope_state() { detail::push_scope(*this, target); }
  template <class Mutex>
  persona_scope(Mutex& mutex, persona& target)
      : scope_state(), mutex_(&mutex), unlock_([](void* erased) { static_cast<Mutex*>(erased)->unlock(); }) {
    mutex.lock();
    detail::push_scope(*this, target);
  }
  persona_scope(persona_scope&& other) noexcept : scope_state(), mutex_(other.mutex_), unlock_(other.unlock_) {
    detail::move_scope(other, *this);
  }
  ~persona_scope() {
    if (!held) return;
    detail::pop_scope(*this);
    if (mutex_) unlock_(mutex_);
  }

 private:
  void* mutex_ = nullptr;
  void (*unlock_)(void*) = nullptr;
};

}  // namespace upcxx
