#include "abi/fortran/section.hpp"

namespace weft::fortran {
namespace {

// Since gfortran 8. Only `rank` of the dimensions are there.
struct GnuDescriptor {
  void* first;
  std::int64_t offset, element_size;
  std::int32_t version;
  std::int8_t rank, type;
  std::int16_t attribute;
  std::int64_t span;  // the unit of the strides, which is not the element's size in a section such as points%x
  struct {
    std::int64_t stride, lower_bound, upper_bound;
  } dimensions[15];

  Section::Loop dimension(int index) const {
    const auto& [stride, lower_bound, upper_bound] = dimensions[index];
    return {upper_bound - lower_bound + 1, stride * (span > 0 ? span : element_size)};
  }
};

// Flang's CFI_cdesc_t, which it passes to any procedure.
struct FlangDescriptor {
  void* first;
  std::int64_t element_size;
  std::int32_t version;
  std::uint8_t rank, type, attribute, extra;
  struct {
    std::int64_t lower_bound, extent, stride;
  } dimensions[15];

  Section::Loop dimension(int index) const { return {dimensions[index].extent, dimensions[index].stride}; }
};

}  // namespace

Section::Section(const Descriptor* descriptor) : first_(descriptor->first) {
  // An array that is not allocated has no valid bounds, but may be passed where the buffer is ignored.
  if (!first_) return;
  // Flang's type is never zero. In gfortran's descriptor, that byte counts the terabytes of one element.
  if (const auto& flang = *reinterpret_cast<const FlangDescriptor*>(descriptor); flang.type != 0)
    read(flang);
  else
    read(*reinterpret_cast<const GnuDescriptor*>(descriptor));
}

template <class Format>
void Section::read(const Format& descriptor) {
  run_ = descriptor.element_size;
  if (run_ == 0) return;
  for (int index = 0; index < descriptor.rank; ++index) {
    const Loop next = descriptor.dimension(index);
    // It is empty, or has an assumed size, which is given as -1.
    if (next.count <= 0) {
      depth_ = 0;
      return;
    }
    if (next.count == 1) continue;
    if (depth_ == 0 && next.stride == run_)
      run_ *= next.count;
    else if (depth_ > 0 && next.stride == loops_[depth_ - 1].stride * loops_[depth_ - 1].count)
      loops_[depth_ - 1].count *= next.count;
    else
      loops_[depth_++] = next;
  }
}

}  // namespace weft::fortran
