#include "datatype/gpu/gpu.hpp"

#include <algorithm>
#include <bit>

#include "base/settings.hpp"
#include "datatype/gpu/kernels.hpp"
#include "datatype/gpu/pipeline.hpp"
#include "datatype/gpu/strided_copies.hpp"

namespace weft::datatype {

bool Gpu::is_sharing_enabled() { return settings::gpu_ipc.enabled(); }

void Gpu::pack(const Buffer& data, std::int64_t position, std::int64_t length, std::byte* packed) {
  const Use use(context);
  Download download(data, position, position + length);
  for (std::int64_t done = 0; done < length; done += memory::gpu::Chunk::size)
    download.read(position + done, std::min(length - done, memory::gpu::Chunk::size), packed + done);
}

void Gpu::unpack(const Buffer& space, std::int64_t position, std::int64_t length, const std::byte* packed) {
  const Use use(context);
  Upload upload(space, position, position + length);
  upload.write(packed, length);
  upload.wait();
}

// Compiling takes seconds, which a packet's handler does not have.
void Gpu::prepare_kernel_for(const Buffer& buffer) {
  if (is_adjacent(buffer) || buffer.size == 0) return;
  const Use use(context, Order::at_once);
  if (const Step step = buffer.layout->program().covering(buffer.size, buffer.extent); !step.is_block())
    table_for(step);
}

void Gpu::prepare_send(const Buffer& data) {
  prepare_kernel_for(data);
  context.wait_for_default_stream();
}

void Gpu::prepare_receive(const Buffer& space) {
  prepare_kernel_for(space);
  const Use use(context);
  context.follow_default_stream();
}

void Gpu::stage(Direction direction, const Buffer& buffer, std::int64_t position, std::int64_t length,
                memory::gpu::Chunk& chunk) {
  const Use use(context, direction == Direction::pack ? Order::at_once : Order::as_posted);
  start_transfer(direction, buffer, position, length, chunk.bytes());
  chunk.lend();
}

bool Gpu::copy(const Buffer& from, const Buffer& to) {
  const Use use(context);
  if (is_adjacent(to)) {
    start_transfer(Direction::pack, from, 0, from.size, to.base);
  } else if (is_adjacent(from)) {
    start_transfer(Direction::unpack, to, 0, from.size, from.base);
  } else {
    const Lease packed(context, std::min(from.size, segment_size));
    if (!packed) return false;
    for (std::int64_t position = 0; position < from.size; position += segment_size) {
      const std::int64_t length = std::min(segment_size, from.size - position);
      start_transfer(Direction::pack, from, position, length, packed.bytes());
      start_transfer(Direction::unpack, to, position, length, packed.bytes());
    }
  }
  context.wait();
  return true;
}

bool Gpu::reduce(const Reducer& reducer, const Buffer& in, const Buffer& inout) {
  const Use use(context);
  if (!can_reduce(reducer)) return false;
  const Address alignment = std::min<Address>(reducer.element_size, 8);
  if (is_adjacent(in) && is_adjacent(inout) && (address_of(in.base) | address_of(inout.base)) % alignment == 0) {
    start_reduction(reducer, in.base, inout.base, in.size);
  } else {
    const Lease left(context, std::min(in.size, segment_size)), right(context, std::min(in.size, segment_size));
    if (!left || !right) return false;
    for (std::int64_t position = 0; position < in.size; position += segment_size) {
      const std::int64_t length = std::min(segment_size, in.size - position);
      start_transfer(Direction::pack, in, position, length, left.bytes());
      start_transfer(Direction::pack, inout, position, length, right.bytes());
      start_reduction(reducer, left.bytes(), right.bytes(), length);
      start_transfer(Direction::unpack, inout, position, length, right.bytes());
    }
  }
  context.wait();
  return true;
}

void Gpu::start_transfer(Direction direction, const Buffer& buffer, std::int64_t position, std::int64_t length,
                         const std::byte* packed) {
  if (length == 0) return;
  const Step step = buffer.layout->program().covering(position + length, buffer.extent);
  const Address base = address_of(buffer.base);
  if (step.is_block() || !start_transfer_kernel(direction, step, base, position, length, address_of(packed)))
    start_strided_copies(context, direction, step, base, position, length, address_of(packed));
}

std::optional<StepTable> Gpu::table_for(const Step& step) {
  if (!transfer_kernel_) transfer_kernel_ = compile(kernels::transfer(), "weft_transfer");
  if (!*transfer_kernel_) return std::nullopt;
  return step.body ? tables_.of(*step.body) : StepTable{};
}

bool Gpu::start_transfer_kernel(Direction direction, const Step& step, Address base, std::int64_t position,
                                std::int64_t length, Address packed) {
  const std::optional<StepTable> table = table_for(step);
  if (!table) return false;
  // Each thread moves the widest unit that divides every address and every length.
  const Address origin = base + step.offset;
  const std::uint64_t bits = origin | step.stride | step.size | table->bits | position | length | packed;
  const std::uint64_t unit = std::uint64_t{1} << std::countr_zero(bits | kernels::widest_unit);
  const std::uint64_t threads = length / unit;
  context.launch(*transfer_kernel_, threads,
                 std::array<std::uint64_t, 10>{threads, unit, direction == Direction::unpack, packed, Address(position),
                                               origin, step.stride, Address(step.size), table->address, table->count});
  return true;
}

memory::gpu::Kernel Gpu::compile(const std::string& ptx, const char* name_in_hip) {
  memory::gpu::Driver& driver = context.driver;
  if (driver.vendor == memory::gpu::Vendor::cuda) return driver.find_kernel(driver.compile(ptx), kernels::name);
  if (!hip_module_) hip_module_ = driver.compile(kernels::hip_source);
  return driver.find_kernel(*hip_module_, name_in_hip);
}

memory::gpu::Kernel Gpu::reduction_kernel(const Reducer& reducer) {
  if (!reducer.kernel) return nullptr;
  const Use use(context);
  const auto [entry, is_new] = reduction_kernels_.try_emplace({reducer.reduction, reducer.representation});
  if (is_new)
    if (const auto ptx = kernels::reduction(reducer.reduction, reducer.representation))
      entry->second = compile(*ptx, "weft_reduce");
  return entry->second;
}

void Gpu::start_reduction(const Reducer& reducer, const std::byte* left, std::byte* right, std::int64_t length) {
  const std::uint64_t threads = length / reducer.element_size;
  if (threads == 0) return;
  const kernels::Format format = *kernels::format_of(reducer.representation);
  context.launch(reduction_kernel(reducer), threads,
                 std::array<std::uint64_t, 9>{
                     threads, address_of(left), address_of(right), static_cast<std::uint64_t>(reducer.reduction),
                     format.bits, format.fraction_bits, format.is_signed, format.scalars, format.new_nan()});
}

}  // namespace weft::datatype
