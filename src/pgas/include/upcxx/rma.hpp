// rput, rget and copy. Within the local team they are loads and stores, and are over when they return.
//
// The specification gives a get no remote completion, but programs ask for it. It runs on the source's owner.
#pragma once

#include "detail/notification.hpp"
#include "global_ptr.hpp"

namespace upcxx {
namespace detail {

template <class T>
constexpr void check_element() {
  static_assert(is_trivially_serializable<T>::value, "only a TriviallySerializable type can be copied as bytes");
}

inline place private_place(const void* address) {
  return {reinterpret_cast<std::uintptr_t>(address), job.rank_me + 1, place::private_memory};
}

// `begin` takes the library's description of the completions. Remote ones run on the owner of `target`.
template <class Cx, class Begin>
auto start_transfer(const char* call, place target, bool buffers_source, Cx&& cx, Begin begin) {
  letter* letters = nullptr;
  detail::for_each_call(cx, [&](outgoing bytes) {
    letters = hold_call(target.owner == 0 ? job.rank_me : target.owner - 1, bytes, letters);
  });
  return detail::make_pending<no_payload>(std::forward<Cx>(cx))->start([&](operation& done) {
    begin(transfer{call, &done, letters, buffers_source || bare<Cx>::buffers_source});
  });
}

template <class Cx>
[[gnu::noinline]] auto copy_afar(const char* call, place from, place to, std::size_t size, place target,
                                 bool buffers_source, Cx&& cx) {
  return detail::start_transfer(call, target, buffers_source, std::forward<Cx>(cx),
                                [&](const transfer& how) { start_copy(how, from, to, size); });
}

template <class T, class Cx>
[[gnu::noinline]] auto put_afar(place to, T value, Cx&& cx) {
  return detail::copy_afar("rput", private_place(std::addressof(value)), to, sizeof(T), to, true, std::forward<Cx>(cx));
}

template <class T, class Cx>
[[gnu::noinline]] auto get_afar(place from, Cx&& cx) {
  return detail::make_pending<value_payload<T>, T>(std::forward<Cx>(cx))->start([&](auto& done) {
    start_copy(transfer{"rget", &done, nullptr, false}, from, private_place(done.value.address()), sizeof(T));
  });
}

// The fences give these accesses the order of the calls, which a program that polls a flag relies on.
template <class Cx>
[[gnu::always_inline]] inline auto copy_here(const void* from, void* to, std::size_t size, std::int32_t owner,
                                             Cx&& cx) {
  std::atomic_thread_fence(std::memory_order_acq_rel);
  std::memcpy(to, from, size);
  std::atomic_thread_fence(std::memory_order_acq_rel);
  detail::for_each_call(cx, [&](outgoing call) { send_call(owner - 1, call); });
  return detail::finish_now(std::forward<Cx>(cx));
}

// Null unless this rank's CPU can reach the place.
inline void* at_hand(place where) {
  if (where.device == place::private_memory) return reinterpret_cast<void*>(where.address);
  return where.device == 0 && is_local_owner(where.owner) ? pointer_to(where.address) : nullptr;
}

template <class T, bool IsGet, class Cx>
auto copy_elements(const char* call, place from, place to, std::size_t count, Cx&& cx) {
  check_element<T>();
  check_events<Cx, !IsGet, true>();
  const place target = IsGet ? from : to;
  debug_check(from, count * sizeof(T), call);
  debug_check(to, count * sizeof(T), call);
  const void* const source = at_hand(from);
  void* const destination = at_hand(to);
  if (source && destination)
    return detail::copy_here(source, destination, count * sizeof(T), target.owner, std::forward<Cx>(cx));
  return detail::copy_afar(call, from, to, count * sizeof(T), target, false, std::forward<Cx>(cx));
}

}  // namespace detail

template <class T, class Cx = detail::default_cx>
[[gnu::always_inline]] inline auto rput(detail::as_given<T> value, global_ptr<T> dest, Cx&& cx = {}) {
  static_assert(!std::is_const_v<T>, "rput cannot write through a global_ptr to const");
  detail::check_element<T>();
  detail::check_events<Cx, true, true>();
  const detail::place to = dest.upcxx_place;
  detail::debug_check(to, sizeof(T), "rput");
  if (__builtin_expect(!detail::is_local_owner(to.owner), false))
    return detail::put_afar<T>(to, std::move(value), std::forward<Cx>(cx));
  return detail::copy_here(std::addressof(value), detail::pointer_to(to.address), sizeof(T), to.owner,
                           std::forward<Cx>(cx));
}

template <class T, class Cx = detail::default_cx>
auto rput(const detail::as_given<T>* src, global_ptr<T> dest, std::size_t count, Cx&& cx = {}) {
  static_assert(!std::is_const_v<T>, "rput cannot write through a global_ptr to const");
  return detail::copy_elements<T, false>("rput", detail::private_place(src), dest.upcxx_place, count,
                                         std::forward<Cx>(cx));
}

template <class T, class Cx = detail::default_cx>
[[gnu::always_inline]] inline auto rget(global_ptr<const T> src, Cx&& cx = {}) {
  detail::check_element<T>();
  detail::check_events<Cx, false, false>();
  const detail::place from = src.upcxx_place;
  detail::debug_check(from, sizeof(T), "rget");
  if (__builtin_expect(!detail::is_local_owner(from.owner), false))
    return detail::get_afar<T>(from, std::forward<Cx>(cx));
  detail::slot<T> value;
  std::memcpy(value.address(), detail::pointer_to(from.address), sizeof(T));
  std::atomic_thread_fence(std::memory_order_acquire);
  return detail::finish_now(std::forward<Cx>(cx), value.get());
}

template <class T, class Cx = detail::default_cx>
auto rget(global_ptr<const T> src, T* dest, std::size_t count, Cx&& cx = {}) {
  return detail::copy_elements<T, true>("rget", src.upcxx_place, detail::private_place(dest), count,
                                        std::forward<Cx>(cx));
}

template <class T, memory_kind From, memory_kind To, class Cx = detail::default_cx>
auto copy(global_ptr<const T, From> src, global_ptr<T, To> dest, std::size_t count, Cx&& cx = {}) {
  return detail::copy_elements<T, false>("copy", src.upcxx_place, dest.upcxx_place, count, std::forward<Cx>(cx));
}

template <class T, memory_kind To, class Cx = detail::default_cx>
auto copy(const T* src, global_ptr<T, To> dest, std::size_t count, Cx&& cx = {}) {
  return detail::copy_elements<T, false>("copy", detail::private_place(src), dest.upcxx_place, count,
                                         std::forward<Cx>(cx));
}

template <class T, memory_kind From, class Cx = detail::default_cx>
auto copy(global_ptr<const T, From> src, T* dest, std::size_t count, Cx&& cx = {}) {
  return detail::copy_elements<T, false>("copy", src.upcxx_place, detail::private_place(dest), count,
                                         std::forward<Cx>(cx));
}

}  // namespace upcxx
