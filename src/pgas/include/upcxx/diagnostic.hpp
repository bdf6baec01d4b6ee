// Assertions: UPCXX_ASSERT(condition) or UPCXX_ASSERT(condition, "text " << value).
#pragma once

#include <sstream>

#include "detail/library.hpp"

namespace upcxx::detail {

// A stream that can be written to as a temporary.
class text {
 public:
  template <class T>
  text& operator<<(const T& value) {
    stream_ << value;
    return *this;
  }
  text& operator<<(std::ostream& (*manipulator)(std::ostream&)) {
    stream_ << manipulator;
    return *this;
  }
  std::string str() const { return stream_.str(); }

 private:
  std::ostringstream stream_;
};

[[noreturn, gnu::cold]] inline void fail_assertion(const char* file, int line, const char* condition,
                                                   const text& explanation) {
  const std::string more = explanation.str();
  const char* const separator = more.empty() ? "" : ": ";
  fatal((text() << file << ':' << line << ": " << condition << " does not hold" << separator << more).str().c_str());
}

// For the library's own preconditions, which only debug mode checks.
inline void expect([[maybe_unused]] bool holds, [[maybe_unused]] const char* message) {
#if UPCXX_ASSERT_ENABLED
  if (!holds) fatal(message);
#endif
}

}  // namespace upcxx::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the message is a row of << operands.
#define UPCXXI_CHECK(condition, message, ...) \
  ((condition) ? void()                       \
               : ::upcxx::detail::fail_assertion(__FILE__, __LINE__, #condition, ::upcxx::detail::text() << message))
// NOLINTEND(bugprone-macro-parentheses)
#define UPCXX_ASSERT_ALWAYS(...) UPCXXI_CHECK(__VA_ARGS__, "", )
#if UPCXX_ASSERT_ENABLED
#define UPCXX_ASSERT(...) UPCXX_ASSERT_ALWAYS(__VA_ARGS__)
#else
#define UPCXX_ASSERT(...) void()
#endif
