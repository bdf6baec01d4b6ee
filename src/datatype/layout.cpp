#include "datatype/layout.hpp"

#include "base/error.hpp"
#include "datatype/builder.hpp"
#include "datatype/device.hpp"
#include "datatype/transfer.hpp"

namespace weft::datatype {

LayoutPtr Layout::bytes(std::int64_t length) {
  if (length < 0) fail(ErrorClass::count, "a datatype cannot have {} bytes", length);
  const Step block{.size = length};
  return std::make_shared<Layout>(Program{.root = block, .unit = block});
}

LayoutPtr Layout::sequence(std::span<const Part> parts) {
  Builder builder(parts.size());
  std::int64_t size = 0;
  for (const Part& part : parts) {
    if (part.count < 0) fail(ErrorClass::count, "a datatype cannot have {} elements", part.count);
    std::int64_t part_size = 0;
    if (__builtin_mul_overflow(part.count, part.layout->size(), &part_size) ||
        __builtin_add_overflow(size, part_size, &size)) {
      fail(ErrorClass::count, "{} elements of {} bytes take the datatype's size past 64 bits", part.count,
           part.layout->size());
    }
    if (part_size == 0) continue;
    Step step = part.layout->program_.array(part.count, part.stride);
    step.offset += part.offset;
    builder.append(step);
  }
  return std::make_shared<Layout>(builder.finish());
}

const Layout& Layout::on(Device& device) const {
  const Layout* layout = this;
  while (layout->device_ != &device) {
    const Layout* next = layout->next_twin_;
    if (!next) {
      auto twin = std::make_unique<Layout>(program_, &device);
      if (layout->next_twin_.compare_exchange_strong(next, twin.get())) return *twin.release();
    }
    layout = next;
  }
  return *layout;
}

void Layout::pack(const std::byte* base, std::int64_t extent, std::int64_t position, std::int64_t length,
                  std::byte* packed) const {
  if (device_) return device_->pack({displace(base, 0), position + length, this, extent}, position, length, packed);
  transfer<Direction::pack>(program_, address_of(base), extent, position, length, address_of(packed));
}

void Layout::unpack(std::byte* base, std::int64_t extent, std::int64_t position, std::int64_t length,
                    const std::byte* packed) const {
  if (device_) return device_->unpack({base, position + length, this, extent}, position, length, packed);
  transfer<Direction::unpack>(program_, address_of(base), extent, position, length, address_of(packed));
}

}  // namespace weft::datatype
