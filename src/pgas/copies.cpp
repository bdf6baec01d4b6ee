// Turns the contiguous, strided and irregular copies of the API into the core's buffers and layouts.
#include <map>

#include "pgas/runtime.hpp"

namespace weft::pgas {
namespace {

using datatype::Layout;
using upcxx::detail::place;

Side contiguous_side(place start, std::int64_t size) {
  check_place(start);
  return {start,
          {datatype::Buffer::contiguous(datatype::displace(nullptr, start.address), size), start.address,
           start.address + size}};
}

// The layout's bytes lie at [low, high) from the start.
Side scattered_side(place start, const datatype::LayoutPtr& layout, std::int64_t low, std::int64_t high) {
  if (layout->is_contiguous())
    return contiguous_side({start.address + layout->first_offset(), start.owner, start.device}, layout->size());
  return {start,
          {{datatype::displace(nullptr, start.address), layout->size(), layout.get(), high - low},
           start.address + low,
           start.address + high},
          layout};
}

Side strided_side(upcxx::detail::strided side, std::span<const std::size_t> extents, std::int64_t element_size) {
  check_place(side.base);
  datatype::LayoutPtr layout = Layout::bytes(element_size);
  std::int64_t low = 0, high = element_size;
  for (std::size_t dimension = 0; dimension < extents.size(); ++dimension) {
    const datatype::Part row{0, static_cast<std::int64_t>(extents[dimension]), side.strides[dimension], layout};
    layout = Layout::sequence({&row, 1});
    (row.stride < 0 ? low : high) += (row.count - 1) * row.stride;
  }
  return scattered_side(side.base, layout, low, high);
}

class Pieces {
 public:
  void add(std::uint64_t address, std::uint64_t size) {
    parts_.push_back({static_cast<std::int64_t>(address), static_cast<std::int64_t>(size), 1, byte_});
    low_ = std::min(low_, address);
    high_ = std::max(high_, address + size);
  }
  Side side(place owner) {
    for (datatype::Part& part : parts_) part.offset -= static_cast<std::int64_t>(low_);
    const place start{low_, owner.owner, owner.device};
    check_place(start);
    return scattered_side(start, Layout::sequence(parts_), 0, static_cast<std::int64_t>(high_ - low_));
  }

 private:
  const datatype::LayoutPtr byte_ = Layout::bytes(1);
  std::vector<datatype::Part> parts_;
  std::uint64_t low_ = UINT64_MAX, high_ = 0;
};

std::uint64_t total_of(upcxx::detail::run_list list) {
  std::uint64_t total = 0;
  for (const upcxx::detail::run& each : std::span(list.runs, list.count)) total += each.size;
  return total;
}

// A heap's addresses are evenly spaced only within a segment of the arena, so there is a copy for each segment.
std::vector<Copy> copies_between(upcxx::detail::run_list from, upcxx::detail::run_list to) {
  if (total_of(from) != total_of(to))
    fail(ErrorClass::count, "the source has {} bytes but the destination has {}", total_of(from), total_of(to));
  std::map<int, std::pair<Pieces, Pieces>> by_segment;
  const upcxx::detail::run *source = from.runs, *destination = to.runs;
  for (std::uint64_t left = total_of(from), read = 0, written = 0; left > 0;) {
    for (; read == source->size; ++source) read = 0;
    for (; written == destination->size; ++destination) written = 0;
    const std::uint64_t size = std::min(source->size - read, destination->size - written);
    auto& [sources, destinations] =
        by_segment[memory::Arena::segment_of(from.base.device == 0 ? source->address : destination->address)];
    sources.add(source->address + read, size);
    destinations.add(destination->address + written, size);
    read += size, written += size, left -= size;
  }
  std::vector<Copy> copies;
  copies.reserve(by_segment.size());
  for (auto& [segment, pieces] : by_segment)
    copies.push_back({pieces.first.side(from.base), pieces.second.side(to.base)});
  return copies;
}

}  // namespace
}  // namespace weft::pgas

namespace upcxx::detail {

using namespace weft::pgas;

void start_copy(const transfer& how, place from, place to, std::size_t size) noexcept {
  measured(how.call, [&](Runtime& runtime) {
    const Copy copy{contiguous_side(from, size), contiguous_side(to, size)};
    runtime.transfers.start(how, {&copy, 1});
  });
}

void start_copy(const transfer& how, run_list from, run_list to) noexcept {
  measured(how.call, [&](Runtime& runtime) { runtime.transfers.start(how, copies_between(from, to)); });
}

void start_copy(const transfer& how, strided from, strided to, const std::size_t* extents, std::size_t dimensions,
                std::size_t element_size) noexcept {
  measured(how.call, [&](Runtime& runtime) {
    const Copy copy{strided_side(from, {extents, dimensions}, element_size),
                    strided_side(to, {extents, dimensions}, element_size)};
    runtime.transfers.start(how, {&copy, 1});
  });
}

}  // namespace upcxx::detail
