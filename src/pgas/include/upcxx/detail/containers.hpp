// Serialization of the standard library's types.
#pragma once

#include <array>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "codecs.hpp"

namespace upcxx {

template <class T, std::size_t N>
struct is_trivially_serializable<std::array<T, N>> : is_trivially_serializable<std::remove_all_extents_t<T>> {};
template <class T>
struct is_trivially_serializable<optional<T>> : is_trivially_serializable<T> {};
template <class T, class U>
struct is_trivially_serializable<std::pair<T, U>>
    : std::conjunction<is_trivially_serializable<T>, is_trivially_serializable<U>> {};
template <class... T>
struct is_trivially_serializable<std::tuple<T...>> : std::conjunction<is_trivially_serializable<T>...> {};
template <class T>
struct is_trivially_serializable<std::allocator<T>> : std::false_type {};

namespace detail {

template <template <class...> class Template, class... T>
using codec_of_template = codec_of<Template<read_type<T>...>, (codec<T>::is_serializable && ...)>;

template <class T>
struct library_codec<std::allocator<T>> : codec_of<std::allocator<read_type<T>>> {
  static void write(writer&, const std::allocator<T>&) {}
  template <class Storage>
  static auto read(reader&, Storage storage) {
    return storage.construct();
  }
};

template <template <class...> class Tuple, class... T>
struct tuple_codec : codec_of_template<Tuple, T...> {
  static void write(writer& to, const Tuple<T...>& object) {
    std::apply([&](const auto&... elements) { (to.write(elements), ...); }, object);
  }
  template <class Storage>
  static auto read(reader& from, Storage storage) {
    return read_all<T...>(from, [&](auto&&... elements) { return storage.construct(std::move(elements)...); });
  }
};
template <class T, class U>
struct library_codec<std::pair<T, U>> : tuple_codec<std::pair, T, U> {};
template <class... T>
struct library_codec<std::tuple<T...>> : tuple_codec<std::tuple, T...> {};

template <class T, std::size_t N>
struct library_codec<std::array<T, N>> : codec_of<std::array<read_type<T>, N>, codec<T>::is_serializable> {
  static void write(writer& to, const std::array<T, N>& object) { to.write_sequence(object.begin(), object.end()); }
  static auto read(reader& from, void* storage) {
    from.read_sequence_into<T>(storage, N);
    return std::launder(static_cast<std::array<read_type<T>, N>*>(storage));
  }
};

template <class T>
struct library_codec<optional<T>> : codec_of_template<optional, T> {
  static void write(writer& to, const optional<T>& object) {
    to.write(object.has_value());
    if (object) to.write(*object);
  }
  template <class Storage>
  static auto read(reader& from, Storage storage) {
    auto* const object = storage.construct();
    if (from.read<bool>()) from.read_into<T>(*object);
    return object;
  }
};

// Vectors and strings of plain bytes are copied at once.
template <class Container, class Base, bool IsContiguous>
struct sequence_codec : Base {
  using element = typename Container::value_type;
  using allocator = typename Container::allocator_type;

  static constexpr bool is_bulk() {
    if constexpr (IsContiguous && !std::is_same_v<element, bool>)
      return is_usable_in_place<element> && std::is_trivially_copy_constructible_v<element>;
    else
      return false;
  }

  static void write(writer& to, const Container& object) {
    to.write(object.get_allocator());
    to.write(std::size_t{object.size()});
    if constexpr (is_bulk()) {
      to.align(alignof(element));
      to.write_bytes(object.data(), object.size() * sizeof(element));
    } else {
      to.write_sequence(object.begin(), object.end());
    }
  }

  template <class Storage>
  static auto read(reader& from, Storage storage) {
    const auto given = from.read<allocator>();
    const auto count = from.read<std::size_t>();
    if constexpr (is_bulk()) {
      const element* const first = from.elements_in_place<element>(count);
      return storage.construct(first, first + count, given);
    } else {
      auto* const object = storage.construct(given);
      if constexpr (IsContiguous) object->reserve(count);
      for (std::size_t i = 0; i < count; ++i)
        read_all<element>(from, [&](auto&& next) { object->push_back(std::forward<decltype(next)>(next)); });
      return object;
    }
  }
};
template <class T, class A>
struct library_codec<std::vector<T, A>>
    : sequence_codec<std::vector<T, A>, codec_of_template<std::vector, T, A>, true> {};
template <class T, class A>
struct library_codec<std::deque<T, A>> : sequence_codec<std::deque<T, A>, codec_of_template<std::deque, T, A>, false> {
};
template <class T, class A>
struct library_codec<std::list<T, A>> : sequence_codec<std::list<T, A>, codec_of_template<std::list, T, A>, false> {};
template <class C, class Traits, class A>
struct library_codec<std::basic_string<C, Traits, A>>
    : sequence_codec<std::basic_string<C, Traits, A>,
                     codec_of<std::basic_string<C, Traits, read_type<A>>, codec<A>::is_serializable>, true> {};

template <bool IsHashed, template <class...> class Template, class... P>
struct associative_codec : codec_of_template<Template, P...> {
  using container = Template<P...>;

  static void write(writer& to, const container& object) {
    to.write(std::size_t{object.size()});
    if constexpr (IsHashed)
      to.write(object.hash_function()), to.write(object.key_eq());
    else
      to.write(object.key_comp());
    to.write(object.get_allocator());
    to.write_sequence(object.begin(), object.end());
  }

  template <class Storage>
  static auto read(reader& from, Storage storage) {
    using allocator = typename container::allocator_type;
    const auto count = from.read<std::size_t>();
    Template<read_type<P>...>* object = nullptr;
    if constexpr (IsHashed)
      read_all<typename container::hasher, typename container::key_equal, allocator>(
          from, [&](auto&&... parts) { object = storage.construct(count, std::move(parts)...); });
    else
      read_all<typename container::key_compare, allocator>(
          from, [&](auto&&... parts) { object = storage.construct(std::move(parts)...); });
    const auto insert = [&](auto&&... parts) { object->emplace_hint(object->end(), std::move(parts)...); };
    using element = typename container::value_type;
    for (std::size_t i = 0; i < count; ++i) {
      // A map's key is read apart from its pair, where it would be const and so could not be moved.
      if constexpr (std::is_same_v<element, typename container::key_type> || is_trivially_serializable<element>::value)
        read_all<element>(from, insert);
      else
        read_all<typename container::key_type, typename container::mapped_type>(from, insert);
    }
    return object;
  }
};
template <class K, class C, class A>
struct library_codec<std::set<K, C, A>> : associative_codec<false, std::set, K, C, A> {};
template <class K, class C, class A>
struct library_codec<std::multiset<K, C, A>> : associative_codec<false, std::multiset, K, C, A> {};
template <class K, class T, class C, class A>
struct library_codec<std::map<K, T, C, A>> : associative_codec<false, std::map, K, T, C, A> {};
template <class K, class T, class C, class A>
struct library_codec<std::multimap<K, T, C, A>> : associative_codec<false, std::multimap, K, T, C, A> {};
template <class K, class H, class E, class A>
struct library_codec<std::unordered_set<K, H, E, A>> : associative_codec<true, std::unordered_set, K, H, E, A> {};
template <class K, class H, class E, class A>
struct library_codec<std::unordered_multiset<K, H, E, A>>
    : associative_codec<true, std::unordered_multiset, K, H, E, A> {};
template <class K, class T, class H, class E, class A>
struct library_codec<std::unordered_map<K, T, H, E, A>> : associative_codec<true, std::unordered_map, K, T, H, E, A> {};
template <class K, class T, class H, class E, class A>
struct library_codec<std::unordered_multimap<K, T, H, E, A>>
    : associative_codec<true, std::unordered_multimap, K, T, H, E, A> {};

}  // namespace detail
}  // namespace upcxx
