#include "base/coder.hpp"

namespace weft {
namespace {

[[noreturn]] void fail_to_decode() { fail(ErrorClass::intern, "a record from another process is damaged"); }

}  // namespace

void Coder::code_number(std::uint64_t& number) {
  constexpr unsigned goes_on = 128;
  if (!unread_) {
    std::uint64_t rest = number;
    for (; rest >= goes_on; rest /= goes_on) written_ += static_cast<char>(rest | goes_on);
    written_ += static_cast<char>(rest);
    return;
  }
  number = 0;
  for (int shift = 0; shift < 64 && !unread_->empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(unread_->front());
    unread_->remove_prefix(1);
    number |= byte % goes_on << shift;
    if (byte < goes_on) return;
  }
  fail_to_decode();
}

std::size_t Coder::code_size(std::size_t size) {
  code(size);
  if (unread_ && size > unread_->size()) fail_to_decode();
  return size;
}

void Coder::code(std::string& value) {
  const std::size_t size = code_size(value.size());
  if (unread_) {
    value = unread_->substr(0, size);
    unread_->remove_prefix(size);
  } else {
    written_ += value;
  }
}

}  // namespace weft
