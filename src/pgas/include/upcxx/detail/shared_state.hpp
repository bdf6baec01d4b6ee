// What the copies of a future and its promise share. None of it is safe for threads.
#pragma once

#include <tuple>

#include "blocks.hpp"

namespace upcxx::detail {

class cascade;

struct callback {
  callback* next;
  void (*run)(callback*, cascade&) noexcept;
};

struct dependencies {
  void add_waiter(callback* waiter) { waiter->next = std::exchange(waiters, waiter); }

  std::intptr_t unmet;
  callback* waiters = nullptr;
};

// The callbacks that a fulfilment sets off. They run from a loop, since chains of a million futures are common.
class cascade {
 public:
  void fulfil(dependencies& state, std::intptr_t count = 1) {
    if ((state.unmet -= count) != 0) return;
    while (callback* const waiter = state.waiters) {
      state.waiters = waiter->next;
      waiter->next = std::exchange(due_, waiter);
    }
  }
  void run() {
    while (callback* const waiter = due_) {
      due_ = waiter->next;
      waiter->run(waiter, *this);
    }
  }

 private:
  callback* due_ = nullptr;
};

inline void fulfil(dependencies& state, std::intptr_t count = 1) {
  cascade due;
  due.fulfil(state, count);
  due.run();
}

template <class... T>
class shared_state : public dependencies {
 public:
  explicit shared_state(std::intptr_t count) : dependencies{count} {}
  shared_state(const shared_state&) = delete;
  ~shared_state() {
    if (keeper_ == this)
      values_.~tuple();
    else if (keeper_)
      release_keeper();
  }

  void retain() { ++references_; }
  void release() {
    if (--references_ == 0) unmake(this);
  }

  bool has_values() const { return keeper_ != nullptr; }
  bool has_one_reader() const { return references_ == 1 && keeper_->references_ == 1; }
  std::tuple<T...>& values() const { return keeper_->values_; }

  template <class... Args>
  void emplace(Args&&... args) {
    ::new (static_cast<void*>(&values_)) std::tuple<T...>(std::forward<Args>(args)...);
    keeper_ = this;
  }
  // Takes the values of a state that is ready, without copying them.
  void borrow(const shared_state& other) { (keeper_ = other.keeper_)->retain(); }

 private:
  [[gnu::noinline]] void release_keeper() { keeper_->release(); }

  std::size_t references_ = 1;
  shared_state* keeper_ = nullptr;  // the state that holds the values
  union {
    std::tuple<T...> values_;
  };
};

// A counted reference. Without a state it is never ready, unless it is the mark for a ready future of nothing.
template <class... T>
class state_ptr {
 public:
  state_ptr() = default;
  explicit state_ptr(std::intptr_t count) : state_(make<shared_state<T...>>(count)) {}
  state_ptr(const state_ptr& other) noexcept : state_(other.state_) {
    if (has_state()) state_->retain();
  }
  state_ptr(state_ptr&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  state_ptr& operator=(state_ptr other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  [[gnu::always_inline]] ~state_ptr() {
    if (has_state()) state_->release();
  }

  template <class... Args>
  static state_ptr ready(Args&&... args) {
    if constexpr (sizeof...(T) == 0) {
      state_ptr mark;
      mark.state_ = reinterpret_cast<shared_state<>*>(ready_mark);
      return mark;
    } else {
      state_ptr made(0);
      made->emplace(std::forward<Args>(args)...);
      return made;
    }
  }

  bool has_state() const { return sizeof...(T) == 0 ? bits() > ready_mark : state_ != nullptr; }
  bool is_ready() const { return has_state() ? state_->unmet == 0 : state_ != nullptr; }
  shared_state<T...>* operator->() const { return state_; }
  shared_state<T...>& operator*() const { return *state_; }

 private:
  static constexpr std::uintptr_t ready_mark = 1;

  std::uintptr_t bits() const { return reinterpret_cast<std::uintptr_t>(state_); }

  shared_state<T...>* state_ = nullptr;
};

}  // namespace upcxx::detail
