// Futures and callbacks are small and short-lived, so they take their memory from a list that the thread keeps.
#pragma once

#include <new>
#include <type_traits>
#include <utility>

#include "library.hpp"

namespace upcxx::detail {

inline void* take_block() noexcept {
  if (__builtin_expect(!spare_blocks, false)) return new_block();
  return std::exchange(spare_blocks, *static_cast<void**>(spare_blocks));
}

inline void return_block(void* block) noexcept { spare_blocks = ::new (block) void*(spare_blocks); }

template <class T>
inline constexpr bool fits_block = sizeof(T) <= block_size && alignof(T) <= block_alignment;

template <class T, class... Args>
T* make(Args&&... args) {
  if constexpr (fits_block<T>)
    return ::new (take_block()) T(std::forward<Args>(args)...);
  else
    return new T(std::forward<Args>(args)...);
}

// Not inlined, since GCC takes a counted reference that is dropped twice for a use after free.
template <class T>
[[gnu::noinline]] void unmake_large(T* object) {
  delete object;
}

template <class T>
void unmake(T* object) {
  if constexpr (fits_block<T>) {
    object->~T();
    return_block(object);
  } else {
    unmake_large(object);
  }
}

// A task or callback that calls a function object once.
template <class Node, class Function>
struct closure : Node {
  template <class Given>
  closure(std::in_place_t, Given&& given) : Node{nullptr, &call}, function(std::forward<Given>(given)) {}

  template <class... Args>
  static void call(Node* node, Args... args) noexcept {
    auto* const self = static_cast<closure*>(node);
    static_cast<void>(std::move(self->function)(args...));
    unmake(self);
  }

  Function function;
};

template <class Node, class Function>
Node* make_closure(Function&& function) {
  return make<closure<Node, std::decay_t<Function>>>(std::in_place, std::forward<Function>(function));
}

}  // namespace upcxx::detail
