// Turns plain data into bytes and back, for another process of the same Weft.
//
// A type lists its fields once, for both directions, in a function `code_fields(Coder&, Type&)` beside it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace weft {

class Coder {
 public:
  template <class T>
  static std::string encode(T value) {
    Coder coder;
    coder(value);
    return std::move(coder.written_);
  }

  // Fails if the bytes end too early.
  template <class T>
  static T decode(std::string_view bytes) {
    Coder coder;
    coder.unread_ = bytes;
    T value{};
    coder(value);
    return value;
  }

  template <class... Values>
  void operator()(Values&... values) {
    (code(values), ...);
  }

 private:
  // Seven bits to a byte.
  void code_number(std::uint64_t& number);
  // Of something whose every element takes a byte at least.
  std::size_t code_size(std::size_t size);
  void code(std::string& value);

  template <class T>
  void code(T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      auto number = static_cast<std::uint64_t>(value);
      code_number(number);
      value = static_cast<T>(number);
    } else {
      code_fields(*this, value);
    }
  }

  template <class T>
  void code(std::optional<T>& value) {
    bool is_set = value.has_value();
    code(is_set);
    if (is_set && !value) value = T();
    if (value) code(*value);
  }

  template <class T>
  void code(std::vector<T>& values) {
    values.resize(code_size(values.size()));
    for (T& value : values) code(value);
  }

  template <class First, class Second>
  void code(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  std::string written_;
  std::optional<std::string_view> unread_;
};

}  // namespace weft
