// The shared heap. It grows as the program allocates.
#pragma once

#include <memory>
#include <new>
#include <string>

#include "global_ptr.hpp"

namespace upcxx {

namespace detail {

class explained_bad_alloc : public std::bad_alloc {
 public:
  explicit explained_bad_alloc(const std::string& message) : message_(std::make_shared<std::string>(message)) {}
  const char* what() const noexcept override { return message_->c_str(); }

 private:
  std::shared_ptr<std::string> message_;  // so that copying cannot throw
};

// A size that overflows is one that cannot be had.
inline std::size_t bytes_of(std::size_t count, std::size_t size) {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

}  // namespace detail

class bad_shared_alloc : public detail::explained_bad_alloc {
 public:
  bad_shared_alloc(std::size_t count = 0, std::size_t size = 0)
      : explained_bad_alloc((detail::text()
                             << "upcxx::bad_shared_alloc: rank " << detail::job.rank_me << " asked for " << count
                             << " times " << size << " bytes, but its node has too little memory left")
                                .str()) {}
};

inline void* allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t)) {
  return global_ptr<void>(std::in_place, detail::allocate_shared(size, alignment)).local();
}

template <class T>
global_ptr<T> allocate(std::size_t count = 1, std::size_t alignment = alignof(T)) {
  return {std::in_place, detail::allocate_shared(detail::bytes_of(count, sizeof(T)), alignment)};
}

template <class T>
void deallocate(global_ptr<T> pointer) {
  if (pointer) detail::deallocate_shared(pointer.upcxx_place, "deallocate");
}

inline void deallocate(void* pointer) {
  if (pointer) detail::deallocate_shared(detail::find_shared(pointer), "deallocate");
}

namespace detail {

// Gives the memory back if a constructor throws.
template <class T, class Construct>
global_ptr<T> allocate_and(std::size_t count, Construct construct) {
  struct keeper {
    ~keeper() { upcxx::deallocate(memory); }
    global_ptr<T> memory;
  } kept{upcxx::allocate<T>(count)};
  if (kept.memory) construct(const_cast<std::remove_const_t<T>*>(kept.memory.local()));
  return std::exchange(kept.memory, nullptr);
}

}  // namespace detail

template <class T, class... Args>
global_ptr<T> new_(const std::nothrow_t&, Args&&... args) {
  static_assert(!std::is_array_v<T>, "use new_array for an array");
  return detail::allocate_and<T>(1, [&](void* storage) { ::new (storage) T(std::forward<Args>(args)...); });
}

template <class T, class... Args>
global_ptr<T> new_(Args&&... args) {
  if (const global_ptr<T> object = upcxx::new_<T, Args...>(std::nothrow, std::forward<Args>(args)...)) return object;
  throw bad_shared_alloc(1, sizeof(T));
}

template <class T>
global_ptr<T> new_array(std::size_t count, const std::nothrow_t&) {
  static_assert(!std::is_array_v<T>, "the elements of new_array cannot be arrays");
  return detail::allocate_and<T>(count, [&](auto* first) { std::uninitialized_default_construct_n(first, count); });
}

template <class T>
global_ptr<T> new_array(std::size_t count) {
  if (const global_ptr<T> objects = upcxx::new_array<T>(count, std::nothrow)) return objects;
  throw bad_shared_alloc(count, sizeof(T));
}

template <class T>
void delete_(global_ptr<T> pointer) {
  if (!pointer) return;
  detail::place start = pointer.upcxx_place;
  if constexpr (std::is_polymorphic_v<T>)
    if (pointer.where() == detail::job.rank_me) start = detail::find_shared(dynamic_cast<const void*>(pointer.local()));
  if constexpr (!std::is_trivially_destructible_v<T>) {
    detail::size_of_allocation(start, "delete_");  // refuses a wrong pointer before the destructor can follow it
    pointer.local()->~T();
  }
  detail::deallocate_shared(start, "delete_");
}

template <class T>
void delete_array(global_ptr<T> pointer) {
  if (!pointer) return;
  if constexpr (!std::is_trivially_destructible_v<T>)
    for (std::size_t i = detail::size_of_allocation(pointer.upcxx_place, "delete_array") / sizeof(T); i > 0; --i)
      pointer.local()[i - 1].~T();
  detail::deallocate_shared(pointer.upcxx_place, "delete_array");
}

}  // namespace upcxx
