// Packs, copies and reduces buffers on one GPU: with kernels where its driver runs them, and else with strided copies.
#pragma once

#include <map>

#include "datatype/device.hpp"
#include "datatype/gpu/step_tables.hpp"
#include "datatype/reducer.hpp"
#include "memory/gpu/sharing.hpp"

namespace weft::datatype {

class Gpu final : public Device {
 public:
  using Use = memory::gpu::Context::Use;
  using Order = memory::gpu::Context::Order;
  using Lease = memory::gpu::Lease;

  // Work on larger buffers goes in segments of this size, so that several leases fit in the workspace.
  static constexpr std::int64_t segment_size = 8 << 20;

  Gpu(memory::gpu::Driver& driver, memory::gpu::Site site) : context(driver, site) {}

  // Null for host memory.
  static Gpu* of(const Buffer& buffer) { return static_cast<Gpu*>(buffer.device()); }

  // The same bytes as `described`, known to be on this GPU.
  Buffer place(const Buffer& described) {
    return described.layout ? Buffer{described.base, described.size, &described.layout->on(*this), described.extent}
                            : adjacent(described.base, described.size);
  }
  Buffer adjacent(const std::byte* first, std::int64_t size) const { return {displace(first, 0), size, &own_byte_, 1}; }
  bool is_adjacent(const Buffer& buffer) const { return buffer.layout == &own_byte_; }

  void pack(const Buffer& data, std::int64_t position, std::int64_t length, std::byte* packed) override;
  void unpack(const Buffer& space, std::int64_t position, std::int64_t length, const std::byte* packed) override;
  bool copy(const Buffer& from, const Buffer& to) override;

  // inout = in op inout, for two buffers on this GPU. Returns false, having done nothing, if only the host can.
  bool reduce(const Reducer& reducer, const Buffer& in, const Buffer& inout);
  bool can_reduce(const Reducer& reducer) { return reduction_kernel(reducer) != nullptr; }

  // A send's work then goes in the order `at_once`. A receive's goes `as_posted`, behind the default stream's work so
  // far.
  void prepare_send(const Buffer& data) override;
  void prepare_receive(const Buffer& space) override;
  // Starts to pack into a chunk for a send, or to unpack from it for a receive.
  void stage(Direction direction, const Buffer& buffer, std::int64_t position, std::int64_t length,
             memory::gpu::Chunk& chunk);

  // These need a Use of the context, and only put work on its stream. `packed` is device or pinned memory.
  void start_transfer(Direction direction, const Buffer& buffer, std::int64_t position, std::int64_t length,
                      const std::byte* packed);
  // right = left op right, over adjacent bytes that are aligned for their elements.
  void start_reduction(const Reducer& reducer, const std::byte* left, std::byte* right, std::int64_t length);

  memory::gpu::Context context;
  memory::gpu::Sharing sharing{context};
  const bool shares_memory = is_sharing_enabled();

 private:
  static bool is_sharing_enabled();
  void prepare_kernel_for(const Buffer& buffer);
  // Empty if there is no kernel for the step.
  std::optional<StepTable> table_for(const Step& step);
  bool start_transfer_kernel(Direction direction, const Step& step, Address base, std::int64_t position,
                             std::int64_t length, Address packed);
  memory::gpu::Kernel reduction_kernel(const Reducer& reducer);
  memory::gpu::Kernel compile(const std::string& ptx, const char* name_in_hip);

  const LayoutPtr byte_ = Layout::bytes(1);
  const Layout& own_byte_ = byte_->on(*this);
  StepTables tables_{context};
  // Compiled when first needed; null where that failed.
  std::optional<memory::gpu::Module> hip_module_;
  std::optional<memory::gpu::Kernel> transfer_kernel_;
  std::map<std::pair<Reduction, Representation>, memory::gpu::Kernel> reduction_kernels_;
};

}  // namespace weft::datatype
