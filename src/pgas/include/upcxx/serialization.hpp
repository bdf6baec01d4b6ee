// The macros by which a class says how it is serialized.
#pragma once

#include "detail/containers.hpp"

// `make` is inside the class so that it may use a private constructor.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define UPCXXI_CHOOSE(way)                                               \
  struct upcxx_serialization : ::upcxx::detail::way {                    \
    template <class upcxx_type, class... upcxx_arguments>                \
    static upcxx_type make(upcxx_arguments&&... upcxx_given) {           \
      return upcxx_type(static_cast<upcxx_arguments&&>(upcxx_given)...); \
    }                                                                    \
  };
// NOLINTEND(bugprone-macro-parentheses)

#define UPCXX_SERIALIZED_FIELDS(...)                   \
  UPCXXI_CHOOSE(by_fields)                             \
  template <class upcxx_visitor>                       \
  void upcxx_visit_fields(upcxx_visitor upcxx_visit) { \
    upcxx_visit(__VA_ARGS__);                          \
  }

#define UPCXX_SERIALIZED_VALUES(...)                         \
  UPCXXI_CHOOSE(by_values)                                   \
  template <class upcxx_visitor>                             \
  auto upcxx_visit_values(upcxx_visitor upcxx_visit) const { \
    return upcxx_visit(__VA_ARGS__);                         \
  }

#define UPCXX_SERIALIZED_DELETE() \
  struct upcxx_serialization : ::upcxx::detail::deleted {};

#define UPCXX_SERIALIZED_BASE(...) static_cast<::upcxx::detail::base_like<decltype(this), __VA_ARGS__>&>(*this)
