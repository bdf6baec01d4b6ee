// Global pointers to the members of an object.
#pragma once

#include <cstddef>

#include "global_ptr.hpp"
#include "rpc.hpp"

namespace upcxx::detail {

// A pointer to a member that is an array stands for its first element.
template <class MemberPointer, class T, memory_kind Kind>
auto member_at(global_ptr<T, Kind> object, std::size_t offset) {
  expect(!object.is_null(), "upcxx_memberof was given a null pointer");
  return global_ptr<std::remove_all_extents_t<std::remove_pointer_t<MemberPointer>>, Kind>(
      std::in_place, moved_by(object.upcxx_place, static_cast<std::ptrdiff_t>(offset)));
}

template <class T, memory_kind Kind>
global_ptr<T, Kind> of_standard_layout(global_ptr<T, Kind> object) {
  static_assert(std::is_standard_layout_v<T>, "upcxx_memberof needs a standard layout: use upcxx_memberof_general");
  return object;
}

template <class T, memory_kind Kind, class Find>
auto find_member(global_ptr<T, Kind> object, Find find) {
  // Only a virtual base makes `find` read the object, and only the object's owner can follow what it reads.
  const auto locate = [object, find] {
    T* const start = object.is_local() ? object.local() : reinterpret_cast<T*>(object.upcxx_place.address);
    const auto offset = reinterpret_cast<std::uintptr_t>(find(start)) - reinterpret_cast<std::uintptr_t>(start);
    return detail::member_at<decltype(find(start))>(object, offset);
  };
  if (std::is_standard_layout_v<T> || object.where() == job.rank_me) return upcxx::make_future(locate());
  return upcxx::rpc(object.where(), locate);
}

}  // namespace upcxx::detail

// NOLINTBEGIN(bugprone-macro-parentheses): a member's designator cannot be put in parentheses.
#define UPCXXI_ELEMENT(pointer) typename ::std::decay_t<decltype(pointer)>::element_type
#define UPCXXI_MEMBER(pointer, checked, member)                                                              \
  ::upcxx::detail::member_at<decltype(::std::addressof(::std::declval<UPCXXI_ELEMENT(pointer)&>().member))>( \
      checked, offsetof(UPCXXI_ELEMENT(pointer), member))

#define upcxx_memberof(pointer, member) UPCXXI_MEMBER(pointer, ::upcxx::detail::of_standard_layout(pointer), member)
#define upcxx_experimental_memberof_unsafe(pointer, member) UPCXXI_MEMBER(pointer, pointer, member)
#define upcxx_memberof_unsafe upcxx_experimental_memberof_unsafe
#define upcxx_memberof_general(pointer, member) \
  ::upcxx::detail::find_member(pointer, [](auto* upcxx_object) { return ::std::addressof(upcxx_object->member); })
// NOLINTEND(bugprone-macro-parentheses)
