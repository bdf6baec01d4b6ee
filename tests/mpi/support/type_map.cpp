#include "support/type_map.hpp"

#include <algorithm>
#include <cstring>

namespace weft::test {
namespace {

constexpr std::ptrdiff_t margin = 64;
constexpr std::uint8_t filler = 0xa5;

}  // namespace

TypeMap TypeMap::basic(int size) { return {.entries = {{0, size}}, .size = size, .upper = size, .true_upper = size}; }

TypeMap TypeMap::array(const std::vector<Axis>& axes, const TypeMap& element) {
  TypeMap inner = element;
  for (std::size_t remaining = axes.size(); remaining > 0; --remaining) {
    const Axis& axis = axes[remaining - 1];
    TypeMap outer;
    for (int index : axis.selected) outer.append(inner, index * inner.extent());
    inner = outer.resized(0, axis.size * inner.extent());
  }
  return inner;
}

void TypeMap::append(const TypeMap& element, std::ptrdiff_t offset, int count) {
  for (int copy = 0; copy < count; ++copy, offset += element.extent()) {
    const bool first = entries.empty();
    const auto least = [=](auto own, auto added) { return first ? offset + added : std::min(own, offset + added); };
    const auto most = [=](auto own, auto added) { return first ? offset + added : std::max(own, offset + added); };
    lower = least(lower, element.lower);
    upper = most(upper, element.upper);
    true_lower = least(true_lower, element.true_lower);
    true_upper = most(true_upper, element.true_upper);
    size += element.size;
    for (const Entry& entry : element.entries) entries.push_back({offset + entry.offset, entry.size});
  }
}

TypeMap TypeMap::repeated(int count) const {
  TypeMap result;
  result.append(*this, 0, count);
  return result;
}

TypeMap TypeMap::resized(std::ptrdiff_t lower_bound, std::ptrdiff_t extent) const {
  TypeMap result = *this;
  result.lower = lower_bound;
  result.upper = lower_bound + extent;
  return result;
}

void TypeMap::pack(const std::uint8_t* origin, std::uint8_t* packed) const {
  for (const Entry& entry : entries) {
    std::memcpy(packed, origin + entry.offset, entry.size);
    packed += entry.size;
  }
}

void TypeMap::unpack(const std::uint8_t* packed, std::uint8_t* origin) const {
  for (const Entry& entry : entries) {
    std::memcpy(origin + entry.offset, packed, entry.size);
    packed += entry.size;
  }
}

TypedBuffer::TypedBuffer(const TypeMap& map, const Bytes& packed)
    // A multiple of the margin, which keeps the origin aligned.
    : origin_offset_((std::max<std::ptrdiff_t>(-map.true_lower, 0) / margin + 2) * margin),
      initial_(origin_offset_ + std::max<std::ptrdiff_t>(map.true_upper, 0) + margin, filler) {
  fill(map, packed);
}

TypedBuffer& TypedBuffer::operator=(const TypedBuffer& other) {
  if (this == &other) return *this;
  origin_offset_ = other.origin_offset_;
  initial_ = other.bytes();
  memory_.reset();
  return *this;
}

void TypedBuffer::fill(const TypeMap& map, const Bytes& packed, std::ptrdiff_t offset) {
  if (!packed.empty()) map.unpack(packed.data(), initial_.data() + origin_offset_ + offset);
}

std::uint8_t* TypedBuffer::first() {
  if (!memory_) memory_.emplace(random_kind(), initial_);
  return memory_->at<std::uint8_t>();
}

}  // namespace weft::test
