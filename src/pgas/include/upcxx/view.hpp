// Views: sequences that are sent without a container, and read straight from the message.
#pragma once

#include <stdexcept>

#include "serialization.hpp"

namespace upcxx {

// Each element follows its length, so it can be stepped over.
template <class T>
class deserializing_iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = deserialized_type_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = value_type*;
  using reference = value_type;

  deserializing_iterator() = default;
  explicit deserializing_iterator(const char* position) : position_(position) {}

  value_type operator*() const { return element().template read<T>(); }
  pointer deserialize_into(void* storage) const { return element().template read_into<T>(storage); }
  pointer deserialize_into(optional<value_type>& storage) const { return element().template read_into<T>(storage); }
  pointer deserialize_overwrite(value_type& object) const { return element().template read_overwrite<T>(object); }

  deserializing_iterator& operator++() {
    position_ += sizeof(std::size_t) + detail::reader(position_).read<std::size_t>();
    return *this;
  }
  deserializing_iterator operator++(int) {
    const deserializing_iterator before = *this;
    ++*this;
    return before;
  }

  bool operator==(const deserializing_iterator& other) const { return position_ == other.position_; }
  bool operator!=(const deserializing_iterator& other) const { return position_ != other.position_; }
  bool operator<(const deserializing_iterator& other) const { return position_ < other.position_; }

 private:
  detail::reader element() const { return detail::reader(position_ + sizeof(std::size_t)); }

  const char* position_ = nullptr;
};

template <class T>
using view_default_iterator_t = std::conditional_t<is_trivially_serializable<T>::value, T*, deserializing_iterator<T>>;

template <class T, class Iterator = view_default_iterator_t<T>>
class view {
 public:
  using iterator = Iterator;
  using size_type = std::size_t;

  view() = default;
  view(Iterator first, Iterator last, size_type count) : begin_(first), end_(last), size_(count) {}

  iterator begin() const { return begin_; }
  iterator end() const { return end_; }
  size_type size() const { return size_; }

 private:
  Iterator begin_{}, end_{};
  size_type size_ = 0;
};

template <class T>
class view<T, T*> {
 public:
  using value_type = T;
  using pointer = T*;
  using const_pointer = const T*;
  using reference = T&;
  using const_reference = const T&;
  using const_iterator = const T*;
  using iterator = const_iterator;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;
  using reverse_iterator = const_reverse_iterator;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;

  view() = default;
  view(const T* first, const T*, size_type count) : data_(first), size_(count) {}

  const_iterator begin() const { return data_; }
  const_iterator end() const { return data_ + size_; }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }
  const_reverse_iterator rbegin() const { return const_reverse_iterator(end()); }
  const_reverse_iterator rend() const { return const_reverse_iterator(begin()); }
  const_reverse_iterator crbegin() const { return rbegin(); }
  const_reverse_iterator crend() const { return rend(); }

  bool empty() const { return size_ == 0; }
  size_type size() const { return size_; }

  const_reference operator[](size_type index) const { return data_[index]; }
  const_reference at(size_type index) const {
    if (index >= size_) throw std::out_of_range("upcxx::view::at");
    return data_[index];
  }
  const_reference front() const { return data_[0]; }
  const_reference back() const { return data_[size_ - 1]; }
  const_pointer data() const { return data_; }

 private:
  const T* data_ = nullptr;
  size_type size_ = 0;
};

template <class Iterator>
view<typename std::iterator_traits<Iterator>::value_type, Iterator> make_view(
    Iterator begin, Iterator end, typename std::iterator_traits<Iterator>::difference_type size) {
  return {begin, end, static_cast<std::size_t>(size)};
}
template <class Iterator>
auto make_view(Iterator begin, Iterator end) {
  return upcxx::make_view(begin, end, std::distance(begin, end));
}
template <class Container>
view<typename Container::value_type, typename Container::const_iterator> make_view(const Container& container) {
  return {container.cbegin(), container.cend(), static_cast<std::size_t>(container.size())};
}

template <class T, class Iterator>
struct is_trivially_serializable<view<T, Iterator>> : std::false_type {};

namespace detail {

template <class T>
inline constexpr bool is_view = false;
template <class T, class Iterator>
inline constexpr bool is_view<view<T, Iterator>> = true;

template <class T, class Iterator>
struct library_codec<view<T, Iterator>> : codec_of<view<T>, codec<T>::is_serializable> {
  static void write(writer& to, const view<T, Iterator>& elements) {
    to.write(elements.size());
    if constexpr (is_trivially_serializable<T>::value) {
      static_assert(is_usable_in_place<T>, "a view's elements can be aligned to at most 64 bytes");
      to.align(alignof(T));
      write_in_place(to, elements);
    } else {
      with_length(to, [&] {
        for (auto next = elements.begin(); next != elements.end(); ++next) with_length(to, [&] { to.write<T>(*next); });
      });
    }
  }

  template <class Storage>
  static auto read(reader& from, Storage storage) {
    const auto count = from.read<std::size_t>();
    if constexpr (is_trivially_serializable<T>::value) {
      T* const first = from.elements_in_place<T>(count);
      return storage.construct(first, first + count, count);
    } else {
      const deserializing_iterator<T> first(from.skip(from.read<std::size_t>()));
      return storage.construct(first, deserializing_iterator<T>(from.position()), count);
    }
  }

 private:
  static void write_in_place(writer& to, const view<T, Iterator>& elements) {
    using vector = std::vector<std::remove_const_t<T>>;
    constexpr bool is_of_vector = std::is_same_v<Iterator, typename vector::iterator> ||
                                  std::is_same_v<Iterator, typename vector::const_iterator>;
    if constexpr (std::is_pointer_v<Iterator> || (is_of_vector && !std::is_same_v<T, bool>)) {
      if (elements.begin() != elements.end())
        to.write_bytes(std::addressof(*elements.begin()), elements.size() * sizeof(T));
    } else {
      for (const T& element : elements) to.write_bytes(std::addressof(element), sizeof(T));
    }
  }

  template <class Write>
  static void with_length(writer& to, Write write_bytes) {
    const auto length = to.reserve<std::size_t>();
    const std::size_t start = to.size();
    write_bytes();
    to.commit(length, to.size() - start);
  }
};

}  // namespace detail
}  // namespace upcxx
