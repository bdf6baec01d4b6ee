#include "abi/fortran/section_map.hpp"

namespace weft::fortran {

using mpi::Count;
using mpi::TypeMap;

SectionMap::SectionMap(const Section& section, const TypeMap& byte) : levels_{byte} {
  for (int level = -1; level < section.depth(); ++level) {
    const auto [count, stride] = level < 0 ? Section::Loop{section.run(), 1} : section.loop(level);
    levels_.push_back(levels_.back().repeated(count, stride));
    strides_.push_back(stride);
  }
}

void SectionMap::require_room(const TypeMap& data) const {
  if (data.true_lower_bound() < 0 || data.true_upper_bound() > whole().size())
    fail(ErrorClass::count, "the count and the datatype name bytes {} to {}, but the array section has {}",
         data.true_lower_bound(), data.true_upper_bound(), whole().size());
}

void SectionMap::add_range(TypeMap::Builder& builder, int level, Count offset, Count begin, Count end) const {
  const TypeMap& unit = levels_[level - 1];
  const Count stride = strides_[level - 1];
  while (begin < end) {
    const Count index = begin / unit.size(), start = index * unit.size();
    if (const Count whole_units = (end - start) / unit.size(); begin == start && whole_units > 0) {
      builder.add(unit, offset + index * stride, whole_units, stride);
      begin += whole_units * unit.size();
    } else {
      add_range(builder, level - 1, offset + index * stride, begin - start, std::min(end - start, unit.size()));
      begin = start + unit.size();
    }
  }
}

void SectionMap::add_step(TypeMap::Builder& builder, const datatype::Step& step, datatype::Offset origin) const {
  const auto add = [&](Count begin, Count length) {
    add_range(builder, std::ssize(strides_), 0, begin, begin + length);
  };
  for (Count i = 0; i < step.count; ++i) {
    const datatype::Offset start = origin + step.offset + i * step.stride;
    if (!step.body) {
      add(start, step.size);
      continue;
    }
    for (const datatype::Block& block : step.body->blocks()) add(start + block.offset, block.length);
    for (const datatype::Step& inner : step.body->steps()) add_step(builder, inner, start);
  }
}

TypeMap SectionMap::place(const TypeMap& type, Count count) const {
  const TypeMap data = type.repeated(count, type.extent());
  require_room(data);
  TypeMap::Builder builder;
  add_step(builder, data.layout().program().root, 0);
  return builder.finish().holding(data.signature());
}

TypeMap SectionMap::place_partition(const TypeMap& type, Count count, int partitions) const {
  require_room(type.repeated(mpi::checked_product(count, partitions), type.extent()));
  const Count bytes = count * type.extent(), slice = levels_[levels_.size() - 2].size();
  if (bytes % slice != 0)
    fail(ErrorClass::buffer, "the partitions of this array section must be multiples of {} bytes, not {}", slice,
         bytes);
  return place(type, count).resized(0, bytes / slice * strides_.back());
}

}  // namespace weft::fortran
