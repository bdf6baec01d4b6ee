// The irregular, regular and strided forms of rput and rget. The library compiles each into a layout.
#pragma once

#include <array>
#include <vector>

#include "rma.hpp"

namespace upcxx {
namespace detail {

// The runs of one side of a transfer.
template <class T>
class runs {
 public:
  // `describe` gives an element's pointer and its number of values.
  template <class Iterator, class Describe>
  runs(Iterator first, Iterator last, Describe describe) {
    check_element<T>();
    for (; !(first == last); ++first) {
      const auto [start, count] = describe(*first);
      if (!list_.empty() && start.owner != base_.owner)
        fatal("the runs of a transfer must be non-null and on one rank");
      base_ = {0, start.owner, start.device};
      list_.push_back({start.address, count * sizeof(T)});
    }
  }

  run_list list() const { return {base_, list_.data(), list_.size()}; }

 private:
  place base_ = private_place(nullptr);
  std::vector<run> list_;
};

template <class T>
place place_of(const as_given<T>* pointer) {
  return private_place(pointer);
}
template <class T>
place place_of(as_given<global_ptr<const T>> pointer) {
  return pointer.upcxx_place;
}

template <class T, class Iterator>
runs<T> irregular(Iterator first, Iterator last) {
  return {first, last, [](auto&& each) {
            return std::pair(detail::place_of<T>(std::get<0>(each)), static_cast<std::size_t>(std::get<1>(each)));
          }};
}

template <class T, class Iterator>
runs<T> regular(Iterator first, Iterator last, std::size_t length) {
  return {first, last, [length](auto&& each) { return std::pair(detail::place_of<T>(each), length); }};
}

template <bool IsPut, class T, class Cx>
auto copy_runs(const char* call, const runs<T>& from, const runs<T>& to, Cx&& cx) {
  static_assert(!std::is_const_v<T>, "the destination cannot be const");
  check_events<Cx, IsPut, true>();
  return detail::start_transfer(call, (IsPut ? to : from).list().base, false, std::forward<Cx>(cx),
                                [&](const transfer& how) { start_copy(how, from.list(), to.list()); });
}

template <bool IsPut, std::size_t Dim, class T, class Cx>
auto copy_strided(const char* call, strided from, strided to, const std::size_t* extents, Cx&& cx) {
  static_assert(!std::is_const_v<T>, "the destination cannot be const");
  check_element<T>();
  check_events<Cx, IsPut, true>();
  return detail::start_transfer(call, (IsPut ? to : from).base, false, std::forward<Cx>(cx),
                                [&](const transfer& how) { start_copy(how, from, to, extents, Dim, sizeof(T)); });
}

template <class Iterator>
using pointer_in = bare<decltype(*std::declval<Iterator>())>;
template <class Iterator>
using pointer_in_pair = bare<decltype(std::get<0>(*std::declval<Iterator>()))>;

}  // namespace detail

template <class Src, class Dest, class Cx = detail::default_cx>
auto rput_irregular(Src src_begin, Src src_end, Dest dest_begin, Dest dest_end, Cx&& cx = {}) {
  using T = typename detail::pointer_in_pair<Dest>::element_type;
  return detail::copy_runs<true>("rput_irregular", detail::irregular<T>(src_begin, src_end),
                                 detail::irregular<T>(dest_begin, dest_end), std::forward<Cx>(cx));
}

template <class Src, class Dest, class Cx = detail::default_cx>
auto rget_irregular(Src src_begin, Src src_end, Dest dest_begin, Dest dest_end, Cx&& cx = {}) {
  using T = std::remove_pointer_t<detail::pointer_in_pair<Dest>>;
  return detail::copy_runs<false>("rget_irregular", detail::irregular<T>(src_begin, src_end),
                                  detail::irregular<T>(dest_begin, dest_end), std::forward<Cx>(cx));
}

template <class Src, class Dest, class Cx = detail::default_cx>
auto rput_regular(Src src_begin, Src src_end, std::size_t src_length, Dest dest_begin, Dest dest_end,
                  std::size_t dest_length, Cx&& cx = {}) {
  using T = typename detail::pointer_in<Dest>::element_type;
  return detail::copy_runs<true>("rput_regular", detail::regular<T>(src_begin, src_end, src_length),
                                 detail::regular<T>(dest_begin, dest_end, dest_length), std::forward<Cx>(cx));
}

template <class Src, class Dest, class Cx = detail::default_cx>
auto rget_regular(Src src_begin, Src src_end, std::size_t src_length, Dest dest_begin, Dest dest_end,
                  std::size_t dest_length, Cx&& cx = {}) {
  using T = std::remove_pointer_t<detail::pointer_in<Dest>>;
  return detail::copy_runs<false>("rget_regular", detail::regular<T>(src_begin, src_end, src_length),
                                  detail::regular<T>(dest_begin, dest_end, dest_length), std::forward<Cx>(cx));
}

template <std::size_t Dim, class T, class Cx = detail::default_cx>
auto rput_strided(const T* src_base, const std::ptrdiff_t* src_strides, global_ptr<T> dest_base,
                  const std::ptrdiff_t* dest_strides, const std::size_t* extents, Cx&& cx = {}) {
  return detail::copy_strided<true, Dim, T>("rput_strided", {detail::private_place(src_base), src_strides},
                                            {dest_base.upcxx_place, dest_strides}, extents, std::forward<Cx>(cx));
}

template <std::size_t Dim, class T, class Cx = detail::default_cx>
auto rput_strided(const T* src_base, const std::array<std::ptrdiff_t, Dim>& src_strides, global_ptr<T> dest_base,
                  const std::array<std::ptrdiff_t, Dim>& dest_strides, const std::array<std::size_t, Dim>& extents,
                  Cx&& cx = {}) {
  return upcxx::rput_strided<Dim, T>(src_base, src_strides.data(), dest_base, dest_strides.data(), extents.data(),
                                     std::forward<Cx>(cx));
}

template <std::size_t Dim, class T, class Cx = detail::default_cx>
auto rget_strided(global_ptr<const T> src_base, const std::ptrdiff_t* src_strides, T* dest_base,
                  const std::ptrdiff_t* dest_strides, const std::size_t* extents, Cx&& cx = {}) {
  return detail::copy_strided<false, Dim, T>("rget_strided", {src_base.upcxx_place, src_strides},
                                             {detail::private_place(dest_base), dest_strides}, extents,
                                             std::forward<Cx>(cx));
}

template <std::size_t Dim, class T, class Cx = detail::default_cx>
auto rget_strided(global_ptr<const T> src_base, const std::array<std::ptrdiff_t, Dim>& src_strides, T* dest_base,
                  const std::array<std::ptrdiff_t, Dim>& dest_strides, const std::array<std::size_t, Dim>& extents,
                  Cx&& cx = {}) {
  return upcxx::rget_strided<Dim, T>(src_base, src_strides.data(), dest_base, dest_strides.data(), extents.data(),
                                     std::forward<Cx>(cx));
}

}  // namespace upcxx
