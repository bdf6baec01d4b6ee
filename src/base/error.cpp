#include "base/error.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace weft {

std::string format_text(fmt::string_view format, fmt::format_args values) { return fmt::vformat(format, values); }

void fail_with_errno(std::string_view action) {
  const int cause = errno;
  fail(cause == ENOMEM || cause == ENOSPC ? ErrorClass::no_mem : ErrorClass::other, "cannot {}: {}", action,
       std::generic_category().message(cause));
}

}  // namespace weft
