#include "mpi/datatypes/op.hpp"

#include <algorithm>

#include "datatype/gpu/gpu.hpp"
#include "mpi/calls.hpp"

namespace weft::mpi {
namespace {

using datatype::Buffer;
using datatype::Reducer;
using datatype::Reduction;

// The integers that stand in for C's booleans and for bytes have more kernels than the standard allows those.
bool allows(Category category, Reduction reduction) {
  using enum Reduction;
  switch (category) {
    case Category::logical: return reduction == land || reduction == lor || reduction == lxor;
    case Category::byte: return reduction == band || reduction == bor || reduction == bxor;
    default: return category != Category::opaque;
  }
}

// Memory for some elements, laid out as their datatype says and aligned for any of them.
class Scratch {
 public:
  Scratch(const TypeMap& map, Count count) {
    const Span element = reach_of(map);
    const Count last = (count - 1) * map.extent();
    const Count low = element.low + std::min<Count>(last, 0);
    const Count bytes = checked_sum(element.high + std::max<Count>(last, 0) - low, alignment);
    if (bytes > std::ssize(small_)) large_.reset(new std::byte[bytes]);  // make_unique would touch every page
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(large_ ? large_.get() : small_.data());
    origin_ = reinterpret_cast<void*>((start - low + alignment - 1) / alignment * alignment);
  }

  void* origin() const { return origin_; }

 private:
  static constexpr Count alignment = 64;

  // A function may assign whole structs, so it may touch what lies between the data and the bounds. Bounds that are
  // far away describe no struct.
  static Span reach_of(const TypeMap& map) {
    constexpr Count most_padding = 1 << 20;
    const Count before =
        std::clamp<Count>(checked_difference(map.true_lower_bound(), map.lower_bound()), 0, most_padding);
    const Count after =
        std::clamp<Count>(checked_difference(map.upper_bound(), map.true_upper_bound()), 0, most_padding);
    return {map.true_lower_bound() - before, map.true_upper_bound() + after};
  }

  std::array<std::byte, 4096> small_;
  std::unique_ptr<std::byte[]> large_;
  void* origin_;
};

// Few enough to stay in the cache. Elements that might overlap in memory go one at a time.
Count elements_per_block(const TypeMap& map) {
  constexpr Count block_bytes = 32 << 10;
  if (map.extent() < -block_bytes || std::abs(map.extent()) < map.true_extent()) return 1;
  return std::max<Count>(block_bytes / std::abs(map.extent()), 1);
}

// The user's function expects its datatype's layout and may write to both arguments, so it gets copies of the inputs.
void reduce_with(const UserFunction& function, Datatype& type, Reducer::Inputs inputs, std::byte* out, Count bytes) {
  const Count total = bytes / type.size();
  const Count per_block = std::min(total, elements_per_block(type.map()));
  const Scratch left_memory(type.map(), per_block), right_memory(type.map(), per_block);
  for (Count done = 0; done < total; done += per_block) {
    const Count count = std::min(per_block, total - done);
    const Count position = done * type.size();
    const Buffer left = type.host_buffer(left_memory.origin(), count);
    const Buffer right = type.host_buffer(right_memory.origin(), count);
    right.unpack(0, right.size, inputs.back() + position);
    for (auto input = inputs.rbegin() + 1; input != inputs.rend(); ++input) {
      left.unpack(0, left.size, *input + position);
      function(left_memory.origin(), right_memory.origin(), static_cast<int>(count), type);
    }
    right.pack(0, right.size, out + position);
  }
}

// `left` and `right` each have room for a piece, which is whole elements.
void apply_in_pieces(const Reducer& reducer, const Buffer& in, const Buffer& inout, Count piece, std::byte* left,
                     std::byte* right) {
  for (Count position = 0; position < in.size; position += piece) {
    const Count length = std::min(piece, in.size - position);
    in.pack(position, length, left);
    inout.pack(position, length, right);
    reducer.reduce(std::array<const std::byte*, 2>{left, right}, right, length);
    inout.unpack(position, length, right);
  }
}

void apply_kernel(const Reducer& reducer, const Buffer& in, const Buffer& inout) {
  if (in.is_contiguous()) return reducer.kernel(in.base, inout.base, inout.base, in.size / reducer.element_size);
  alignas(64) std::array<std::byte, 8192> left, right;
  const Count piece = std::ssize(left) / reducer.element_size * reducer.element_size;
  apply_in_pieces(reducer, in, inout, piece, left.data(), right.data());
}

// The host does what the GPU cannot, in pieces that are worth a call to the GPU.
void apply_with_gpu(const Reducer& reducer, const Buffer& in, const Buffer& inout) {
  if (in.device() == inout.device() && datatype::Gpu::of(in)->reduce(reducer, in, inout)) return;
  const Count piece = std::min(in.size, std::max<Count>((2 << 20) / reducer.element_size, 1) * reducer.element_size);
  std::vector<std::byte> left(piece), right(piece);
  apply_in_pieces(reducer, in, inout, piece, left.data(), right.data());
}

}  // namespace

Reducer Op::reducer(Datatype& type) const {
  if (!function_ && !reduction_) fail(ErrorClass::op, "{} is only for one-sided accumulation", name_);
  if (type.size() == 0) return {};
  if (function_) {
    return {.element_size = type.size(),
            .custom = [this, &type](Reducer::Inputs inputs, std::byte* out,
                                    Count bytes) { reduce_with(function_, type, inputs, out, bytes); },
            .is_commutative = is_commutative_};
  }
  const Pattern& element = *type.map().signature().pattern;
  const BasicType* basic = element.basic;
  if (!basic) fail(ErrorClass::op, "{} does not apply to a datatype that mixes basic types", name_);
  return {.element_size = element.amount.bytes,
          .kernel = kernel_for(*basic),
          .reduction = *reduction_,
          .representation = basic->representation};
}

datatype::ReductionKernel Op::kernel_for(const BasicType& basic) const {
  const datatype::ReductionKernel kernel = datatype::find_kernel(*reduction_, basic.representation);
  if (!kernel || !allows(basic.category, *reduction_))
    fail(ErrorClass::op, "{} does not apply to {}", name_, basic.name);
  return kernel;
}

void Op::apply(const void* in, void* inout, Count count, Datatype& type) const {
  const Buffer left = type.buffer(in, count), right = type.buffer(inout, count);
  const Reducer elementwise = reducer(type);
  if (count == 0 || type.size() == 0) return;
  if (in == inout) fail(ErrorClass::buffer, "inbuf and inoutbuf are both {}", in);
  if (left.device() || right.device()) return apply_with_gpu(elementwise, left, right);
  if (!function_) return apply_kernel(elementwise, left, right);
  for (Count done = 0, part = 0; done < count; done += part) {
    part = std::min<Count>(count - done, INT_MAX);
    const Count offset = checked_product(done, type.extent());
    function_(datatype::displace(in, offset), datatype::displace(inout, offset), static_cast<int>(part), type);
  }
}

void define_ops(Process& process) {
  using enum Reduction;
  constexpr std::pair<const char*, std::optional<Reduction>> ops[] = {
      {"MPI_MAX", max},       {"MPI_MIN", min},       {"MPI_SUM", sum},    {"MPI_PROD", prod}, {"MPI_LAND", land},
      {"MPI_BAND", band},     {"MPI_LOR", lor},       {"MPI_BOR", bor},    {"MPI_LXOR", lxor}, {"MPI_BXOR", bxor},
      {"MPI_MINLOC", minloc}, {"MPI_MAXLOC", maxloc}, {"MPI_REPLACE", {}}, {"MPI_NO_OP", {}},
  };
  for (const auto& [name, reduction] : ops) process.predefine(name, std::make_shared<Op>(name, reduction));
}

namespace call {

void op_create(Process& process, const UserFunction& user_fn, int commute, Out<Handle<Op>> op) {
  op.set(process.publish(std::make_shared<Op>(user_fn, commute != 0)));
}

void op_free(Process& process, InOut<Handle<Op>> op) {
  if (op.get()->is_predefined()) fail(ErrorClass::op, "{} is predefined and cannot be freed", op.get()->name());
  process.release(op);
}

void op_commutative(Process&, Handle<Op> op, Out<int> commute) { commute.set(op->is_commutative()); }

void reduce_local(Process&, const void* inbuf, void* inoutbuf, Count count, Handle<Datatype> datatype, Handle<Op> op) {
  op->apply(inbuf, inoutbuf, count, *datatype);
}

}  // namespace call
}  // namespace weft::mpi
