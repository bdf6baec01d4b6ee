#include "atomics.hpp"

#include <rdma/fi_atomic.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace shim {
namespace {

// Calls `visit` with a value of the type, or returns 0 if the card does not have that.
template <class Visitor>
std::uint64_t with_type(fi_datatype type, Visitor visit) {
  switch (type) {
    case FI_INT8: return visit(std::int8_t{});
    case FI_UINT8: return visit(std::uint8_t{});
    case FI_INT16: return visit(std::int16_t{});
    case FI_UINT16: return visit(std::uint16_t{});
    case FI_INT32: return visit(std::int32_t{});
    case FI_UINT32: return visit(std::uint32_t{});
    case FI_INT64: return visit(std::int64_t{});
    case FI_UINT64: return visit(std::uint64_t{});
    case FI_FLOAT: return visit(float{});
    case FI_DOUBLE: return visit(double{});
    default: return 0;
  }
}

template <class T>
T combine(fi_op operation, T old, T operand, T compared) {
  if (operation == FI_MIN) return std::min(old, operand);
  if (operation == FI_MAX) return std::max(old, operand);
  if (operation == FI_ATOMIC_WRITE) return operand;
  if (operation == FI_CSWAP) return old == compared ? operand : old;
  if constexpr (std::is_integral_v<T>) {
    if (operation == FI_LOR) return old || operand;
    if (operation == FI_LAND) return old && operand;
    if (operation == FI_LXOR) return !old != !operand;
    if (operation == FI_BOR) return old | operand;
    if (operation == FI_BAND) return old & operand;
    if (operation == FI_BXOR) return old ^ operand;
    return static_cast<T>(static_cast<std::uint64_t>(old) + static_cast<std::uint64_t>(operand));
  } else {
    return old + operand;
  }
}

}  // namespace

std::size_t size_of(fi_datatype type) {
  return with_type(type, [](auto value) { return sizeof value; });
}

bool supports_atomic(fi_datatype type, fi_op operation, std::uint64_t flags) {
  if (size_of(type) == 0) return false;
  if (flags & FI_COMPARE_ATOMIC) return operation == FI_CSWAP;
  if (operation == FI_ATOMIC_READ) return flags & FI_FETCH_ATOMIC;
  if (operation >= FI_LOR && operation <= FI_BXOR) return type != FI_FLOAT && type != FI_DOUBLE;
  return operation == FI_MIN || operation == FI_MAX || operation == FI_SUM || operation == FI_ATOMIC_WRITE;
}

std::uint64_t apply_atomic(fi_datatype type, fi_op operation, char* word, std::uint64_t operand,
                           std::uint64_t compared) {
  return with_type(type, [&](auto old) {
    auto given = old, expected = old;
    std::uint64_t result = 0;
    std::memcpy(&given, &operand, sizeof old);
    std::memcpy(&expected, &compared, sizeof old);
    std::memcpy(&old, word, sizeof old);
    std::memcpy(&result, &old, sizeof old);
    if (operation == FI_ATOMIC_READ) return result;
    usleep(1);
    const auto updated = combine(operation, old, given, expected);
    std::memcpy(word, &updated, sizeof old);
    return result;
  });
}

}  // namespace shim
