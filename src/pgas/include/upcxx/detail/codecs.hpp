// Which types can be sent, and the ways in which a class says how.
#pragma once

#include <functional>
#include <tuple>
#include <vector>

#include "streams.hpp"

namespace upcxx {

template <class T>
struct serialization {
  using upcxx_unspecialized = void;
};

namespace detail {

// The macros define a nested upcxx_serialization too, so that the most derived class's choice hides the others.
struct by_fields {};
struct by_values {};
struct deleted {};

template <class T, class = void>
inline constexpr bool is_specialized = true;
template <class T>
inline constexpr bool is_specialized<T, typename serialization<T>::upcxx_unspecialized> = false;

// Void if the type makes no choice.
template <class T, bool = is_specialized<T>, class = void>
struct choice_of {
  using type = std::conditional_t<is_specialized<T>, serialization<T>, void>;
};
template <class T>
struct choice_of<T, false, std::void_t<typename T::upcxx_serialization>> {
  using type = typename T::upcxx_serialization;
};
template <class T>
using choice = typename choice_of<T>::type;

template <class T>
inline constexpr bool is_plain =
    std::is_object_v<T> && !std::is_array_v<T> && !std::is_const_v<T> && !std::is_volatile_v<T>;

template <class T, bool = is_plain<T>>
inline constexpr bool is_trivial_by_default = false;
template <class T>
inline constexpr bool is_trivial_by_default<T, true> = std::is_trivially_copyable_v<T>&& std::is_void_v<choice<T>>;

}  // namespace detail

template <class T>
struct is_trivially_serializable : std::bool_constant<detail::is_trivial_by_default<T>> {};
template <class T>
struct is_trivially_serializable<const T> : is_trivially_serializable<T> {};
template <class T>
struct is_trivially_serializable<std::reference_wrapper<T>> : std::false_type {};

namespace detail {

// A codec's `read` takes raw storage, and any other that it `accepts`.
template <class Type, bool IsSerializable = true>
struct codec_of {
  using type = Type;
  static constexpr bool is_serializable = IsSerializable;
  template <class Storage>
  static constexpr bool accepts = false;
};

template <class T>
struct byte_codec : codec_of<T> {
  static constexpr std::size_t size = std::is_empty_v<T> ? 0 : sizeof(T);

  static void write(writer& to, const T& object) { to.write_bytes(raw_address(object), size); }
  static T* read(reader& from, void* storage) {
    from.read_bytes(storage, size);
    return std::launder(static_cast<T*>(storage));
  }
};

template <class T>
struct fields_codec : codec_of<T> {
  template <class Storage>
  static constexpr bool accepts = true;

  static void write(writer& to, const T& object) {
    const_cast<T&>(object).upcxx_visit_fields([&](const auto&... fields) { (to.write(fields), ...); });
  }
  template <class Storage>
  static T* read(reader& from, Storage storage) {
    T* const object = storage.construct_from([] { return choice<T>::template make<T>(); });
    object->upcxx_visit_fields([&](auto&... fields) { (read_field(from, fields), ...); });
    return object;
  }

  template <class Field>
  static void read_field(reader& from, Field& field) {
    using element = std::remove_all_extents_t<Field>;
    static_assert(!std::is_const_v<element> && std::is_same_v<read_type<element>, element>,
                  "a serialized field must not be const, and must be deserialized as its own type");
    from.read_overwrite<Field>(field);
  }
};

// Reads objects in order, and passes them on as rvalues.
template <class... T, class Use>
decltype(auto) read_all([[maybe_unused]] reader& from, Use use) {
  std::tuple<slot<T>...> slots;
  return std::apply(
      [&](auto&... each) -> decltype(auto) {
        (each.read(from), ...);
        return use(each.take()...);
      },
      slots);
}

template <class T>
struct values_codec : codec_of<T> {
  template <class Storage>
  static constexpr bool accepts = true;

  static void write(writer& to, const T& object) {
    object.upcxx_visit_values([&](const auto&... values) { (to.write(values), ...); });
  }
  template <class Storage>
  static T* read(reader& from, Storage storage) {
    return read(from, storage, decltype(std::declval<const T&>().upcxx_visit_values(lister()))());
  }

 private:
  struct lister {
    template <class... Values>
    std::tuple<Values...>* operator()(const Values&...) const {
      return nullptr;
    }
  };

  template <class Storage, class... Values>
  static T* read(reader& from, Storage storage, std::tuple<Values...>*) {
    return read_all<Values...>(from, [&](auto&&... values) {
      return storage.construct_from([&] { return choice<T>::template make<T>(std::move(values)...); });
    });
  }
};

template <class Custom, class Storage>
using custom_result = decltype(Custom::deserialize(std::declval<reader&>(), std::declval<Storage>()));
template <class Custom, class Storage, class = void>
inline constexpr bool takes_storage = false;
template <class Custom, class Storage>
inline constexpr bool takes_storage<Custom, Storage, std::void_t<custom_result<Custom, Storage>>> = true;

template <class T>
struct custom_codec : codec_of<std::remove_pointer_t<custom_result<choice<T>, raw_storage<T>>>> {
  template <class Storage>
  static constexpr bool accepts = takes_storage<choice<T>, Storage>;

  static void write(writer& to, const T& object) { choice<T>::serialize(to, object); }
  template <class Storage>
  static auto read(reader& from, Storage storage) {
    return choice<T>::deserialize(from, storage);
  }
};

// For a type that makes no choice. containers.hpp and view.hpp specialise it.
template <class T>
struct library_codec : codec_of<T, false> {};

template <class T>
auto choose_codec() {
  if constexpr (is_trivially_serializable<T>::value)
    return byte_codec<T>();
  else if constexpr (std::is_void_v<choice<T>>)
    return library_codec<T>();
  else if constexpr (std::is_base_of_v<deleted, choice<T>>)
    return codec_of<T, false>();
  else if constexpr (std::is_base_of_v<by_fields, choice<T>>)
    return fields_codec<T>();
  else if constexpr (std::is_base_of_v<by_values, choice<T>>)
    return values_codec<T>();
  else
    return custom_codec<T>();
}

template <class T, class>
struct codec : codec_of<T, false> {};
template <class T>
struct codec<T, std::enable_if_t<is_plain<T>>> : decltype(choose_codec<T>()) {};
template <class T>
struct codec<T, std::enable_if_t<std::is_const_v<T> && is_plain<std::remove_const_t<T>>>>
    : codec<std::remove_const_t<T>> {
  using type = const read_type<std::remove_const_t<T>>;
};
template <class T>
struct codec<T, std::enable_if_t<std::is_reference_v<T>>> : codec<std::remove_const_t<std::remove_reference_t<T>>> {};

template <class T>
struct library_codec<std::reference_wrapper<T>> : codec<T&> {};

template <class Self, class Base>
using base_like = std::conditional_t<std::is_const_v<std::remove_pointer_t<Self>>, const Base, Base>;

}  // namespace detail

template <class T>
struct is_serializable : std::bool_constant<detail::codec<T>::is_serializable> {};

template <class T>
struct serialization_traits {
  using deserialized_type = detail::read_type<T>;

  static std::remove_const_t<deserialized_type> deserialized_value(const T& object) {
    struct alignas(detail::block_alignment) line {
      char bytes[detail::block_alignment];
    };
    detail::writer written;
    written.write(object);
    std::vector<line> aligned(written.size() / sizeof(line) + 1);
    std::memcpy(aligned.data(), written.data(), written.size());
    return detail::reader(reinterpret_cast<const char*>(aligned.data())).read<T>();
  }
};

template <class T>
using deserialized_type_t = typename serialization_traits<T>::deserialized_type;

}  // namespace upcxx
