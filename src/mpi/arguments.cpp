#include "mpi/arguments.hpp"

#include <algorithm>

namespace weft::mpi {

void fail_null_pointer(const char* name) { fail(ErrorClass::arg, "{} is a null pointer", name); }

void require_not_negative(Count value, const char* name, ErrorClass error_class) {
  if (value < 0) fail(error_class, "{} is {} but must not be negative", name, value);
}

int Text::set(std::string_view text, std::size_t room) const {
  room = std::min(room, room_);
  if (room == 0) return 0;
  if (!target_) fail_null_pointer(name_);
  const std::size_t length = text.copy(target_, room - 1);
  target_[length] = '\0';
  return static_cast<int>(length);
}

}  // namespace weft::mpi
