// Pointers into any rank's shared heap or device segment.
#pragma once

#include <functional>
#include <tuple>

#include "diagnostic.hpp"

namespace upcxx {

template <class T, memory_kind Kind = memory_kind::host>
class global_ptr;

namespace detail {

inline bool is_local_owner(std::int32_t owner) {
  return static_cast<std::uint32_t>(owner) - job.first_local_owner < job.local_owners;
}

// Of a place in the local team's heaps.
inline void* pointer_to(std::uint64_t address) {
  const std::uintptr_t displacement =
      __atomic_load_n(&job.displacements[63 ^ __builtin_clzll(address)], __ATOMIC_RELAXED);
  return __builtin_expect(displacement != 0, true) ? reinterpret_cast<void*>(address + displacement)
                                                   : map_shared(address);
}

inline memory_kind kind_of(place where) { return static_cast<memory_kind>(where.device & 0xff); }
inline place moved_by(place where, std::ptrdiff_t bytes) {
  return {where.address + static_cast<std::uint64_t>(bytes), where.owner, where.device};
}
inline auto order_of(place where) { return std::tuple(where.owner, where.device, where.address); }

inline void debug_check([[maybe_unused]] place start, [[maybe_unused]] std::size_t size,
                        [[maybe_unused]] const char* call) {
#if UPCXX_ASSERT_ENABLED
  check_shared(start, size, call);
#endif
}

template <class T>
struct same {
  using type = T;
};
// For a parameter that takes no part in deduction.
template <class T>
using as_given = typename same<T>::type;

}  // namespace detail

template <class T, memory_kind Kind>
class global_ptr<const T, Kind> {
  static_assert(!std::is_volatile_v<T>, "a global_ptr cannot point to volatile");

 public:
  using element_type = const T;
  using pointer_type = const T*;
  static constexpr memory_kind kind = Kind;

  constexpr global_ptr(std::nullptr_t = nullptr) : upcxx_place{} {}
  template <memory_kind From, std::enable_if_t<Kind == memory_kind::any && From != Kind, int> = 0>
  global_ptr(global_ptr<const T, From> other) : upcxx_place(other.upcxx_place) {}
  global_ptr(std::in_place_t, detail::place where) : upcxx_place(where) {}

  bool is_null() const { return upcxx_place.owner == 0; }
  explicit operator bool() const { return !is_null(); }
  intrank_t where() const { return is_null() ? 0 : upcxx_place.owner - 1; }
  memory_kind dynamic_kind() const { return Kind == memory_kind::any ? detail::kind_of(upcxx_place) : Kind; }
  bool is_local() const {
    return is_null() || (dynamic_kind() == memory_kind::host && detail::is_local_owner(upcxx_place.owner));
  }
  const T* local() const {
    detail::expect(is_local(), "global_ptr::local was called on a pointer that is not local: ask is_local first");
    return is_null() ? nullptr : static_cast<const T*>(detail::pointer_to(upcxx_place.address));
  }

  global_ptr& operator+=(std::ptrdiff_t count) {
    upcxx_place = detail::moved_by(upcxx_place, count * static_cast<std::ptrdiff_t>(sizeof(T)));
    return *this;
  }
  global_ptr& operator-=(std::ptrdiff_t count) { return *this += -count; }
  global_ptr operator+(std::ptrdiff_t count) const { return global_ptr(*this) += count; }
  global_ptr operator-(std::ptrdiff_t count) const { return *this + -count; }
  global_ptr& operator++() { return *this += 1; }
  global_ptr& operator--() { return *this -= 1; }
  global_ptr operator++(int) { return (*this += 1) - 1; }
  global_ptr operator--(int) { return (*this -= 1) + 1; }
  std::ptrdiff_t operator-(global_ptr other) const {
    detail::expect(upcxx_place.owner == other.upcxx_place.owner, "two global_ptrs of different ranks were subtracted");
    return static_cast<std::ptrdiff_t>(upcxx_place.address - other.upcxx_place.address) /
           static_cast<std::ptrdiff_t>(sizeof(T));
  }

  friend bool operator==(global_ptr a, global_ptr b) { return a.order() == b.order(); }
  friend bool operator!=(global_ptr a, global_ptr b) { return a.order() != b.order(); }
  friend bool operator<(global_ptr a, global_ptr b) { return a.order() < b.order(); }
  friend bool operator<=(global_ptr a, global_ptr b) { return a.order() <= b.order(); }
  friend bool operator>(global_ptr a, global_ptr b) { return a.order() > b.order(); }
  friend bool operator>=(global_ptr a, global_ptr b) { return a.order() >= b.order(); }

  friend std::ostream& operator<<(std::ostream& stream, global_ptr pointer) {
    const detail::place& at = pointer.upcxx_place;
    detail::text line;
    line << "(rank " << at.owner - 1 << ", ";
    if (at.device != 0) line << "device " << (at.device >> 8) << " of kind " << (at.device & 0xff) << ", ";
    return stream << (pointer ? (line << reinterpret_cast<void*>(at.address) << ')').str() : "(null)");
  }

  detail::place upcxx_place;

 private:
  auto order() const { return detail::order_of(upcxx_place); }
};

template <class T, memory_kind Kind>
class global_ptr : public global_ptr<const T, Kind> {
  static_assert(!std::is_reference_v<T>, "a global_ptr cannot point to a reference");
  using base = global_ptr<const T, Kind>;

 public:
  using element_type = T;
  using pointer_type = T*;

  constexpr global_ptr(std::nullptr_t = nullptr) {}
  template <memory_kind From, std::enable_if_t<Kind == memory_kind::any && From != Kind, int> = 0>
  global_ptr(global_ptr<T, From> other) : base(other) {}
  global_ptr(std::in_place_t, detail::place where) : base(std::in_place, where) {}

  T* local() const { return const_cast<T*>(base::local()); }

  global_ptr& operator+=(std::ptrdiff_t count) { return base::operator+=(count), *this; }
  global_ptr& operator-=(std::ptrdiff_t count) { return *this += -count; }
  global_ptr operator+(std::ptrdiff_t count) const { return global_ptr(*this) += count; }
  global_ptr operator-(std::ptrdiff_t count) const { return *this + -count; }
  global_ptr& operator++() { return *this += 1; }
  global_ptr& operator--() { return *this -= 1; }
  global_ptr operator++(int) { return (*this += 1) - 1; }
  global_ptr operator--(int) { return (*this -= 1) + 1; }
  std::ptrdiff_t operator-(base other) const { return base::operator-(other); }
};

template <class T, memory_kind Kind>
global_ptr<T, Kind> operator+(std::ptrdiff_t count, global_ptr<T, Kind> pointer) {
  return pointer + count;
}

template <class T>
global_ptr<T> try_global_ptr(T* pointer) {
  return {std::in_place, pointer ? detail::find_shared(pointer) : detail::place{}};
}

template <class T>
global_ptr<T> to_global_ptr(T* pointer) {
  const global_ptr<T> found = upcxx::try_global_ptr(pointer);
  if (pointer && !found) detail::fatal("upcxx::to_global_ptr: the pointer is not into the local team's shared heap");
  return found;
}

template <class T, class U, memory_kind Kind>
global_ptr<T, Kind> static_pointer_cast(global_ptr<U, Kind> pointer) {
  // Unless the base is virtual the cast only adds a constant, and so any address will do.
  U* const from = pointer.is_local() ? pointer.local() : reinterpret_cast<U*>(pointer.upcxx_place.address);
  const auto shift = reinterpret_cast<std::intptr_t>(static_cast<T*>(from)) - reinterpret_cast<std::intptr_t>(from);
  return {std::in_place, detail::moved_by(pointer.upcxx_place, shift)};
}

template <class T, class U, memory_kind Kind, class = decltype(reinterpret_cast<T*>(std::declval<U*>()))>
global_ptr<T, Kind> reinterpret_pointer_cast(global_ptr<U, Kind> pointer) {
  return {std::in_place, pointer.upcxx_place};
}

template <class T, class U, memory_kind Kind, class = decltype(const_cast<T*>(std::declval<U*>()))>
global_ptr<T, Kind> const_pointer_cast(global_ptr<U, Kind> pointer) {
  return {std::in_place, pointer.upcxx_place};
}

template <memory_kind To, class T, memory_kind From>
global_ptr<T, To> dynamic_kind_cast(global_ptr<T, From> pointer) {
  static_assert(To == From || To == memory_kind::any || From == memory_kind::any, "the kinds can never agree");
  return {std::in_place,
          To == memory_kind::any || pointer.dynamic_kind() == To ? pointer.upcxx_place : detail::place{}};
}

template <memory_kind To, class T, memory_kind From>
global_ptr<T, To> static_kind_cast(global_ptr<T, From> pointer) {
  const global_ptr<T, To> cast = upcxx::dynamic_kind_cast<To>(pointer);
  detail::expect(cast || !pointer, "static_kind_cast was given a pointer of another kind");
  return cast;
}

}  // namespace upcxx

template <class T, upcxx::memory_kind Kind>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): the type is not a standard one
struct std::hash<upcxx::global_ptr<T, Kind>> {
  std::size_t operator()(upcxx::global_ptr<T, Kind> pointer) const noexcept {
    return pointer.upcxx_place.address + 0x9e3779b97f4a7c15 * static_cast<std::uint64_t>(pointer.upcxx_place.owner);
  }
};
