#include "memory/gpu/cuda_api.hpp"
#include "memory/gpu/vendors.hpp"

namespace weft::memory::gpu {
namespace {

class CudaDriver final : public Driver {
 public:
  CudaDriver(const Common& common, const cuda::Api& api, const Fatal& fatal)
      : Driver(Vendor::cuda, common, fatal), api_(api) {}

  // The query fails at once while the program has not initialised CUDA, and in a stub library.
  std::optional<Allocation> find(const void* address) override {
    using enum cuda::Attribute;
    static constexpr std::array asked{context, memory_type, host_pointer, buffer_id, is_managed, ordinal};
    Site site = 0;
    cuda::MemoryType type = cuda::MemoryType::none;
    void* on_host = nullptr;
    std::uint64_t id = 0;
    unsigned managed = 0;
    int device = 0;
    const std::array<void*, asked.size()> answers{&site, &type, &on_host, &id, &managed, &device};
    if (api_.query_pointer(asked.size(), asked.data(), answers.data(), address) != 0) return std::nullopt;
    // Mapped virtual memory may be of the host's type, and yet out of the CPU's reach.
    if (!managed && (type == cuda::MemoryType::none || (type == cuda::MemoryType::host && on_host)))
      return std::nullopt;
    return Allocation{site ? site : context_for(device), device, id, managed != 0};
  }

  int count_devices() override {
    int count = 0;
    return start_status() == 0 && api_.count_devices(&count) == 0 ? count : 0;
  }
  Status start_status() override { return api_.initialize(0); }

  // The primary context is the one that the program's own CUDA calls use. It is never released.
  Site open_device(int ordinal) override {
    int device = 0;
    Site site = 0;
    require(common.get_device(&device, ordinal), "find a GPU");
    require(api_.retain_primary_context(&site, device), "get a GPU's context");
    return site;
  }

  Site enter(Site site) override {
    require(api_.push_context(site), "use a buffer's context");
    return site;
  }
  void leave(Site previous) override { require(api_.pop_context(&previous), "restore the program's context"); }

  Status copy(std::byte* to, const std::byte* from, std::size_t length, Stream stream) override {
    return api_.copy(to, from, length, stream);
  }

  Status copy_rows(const Rows& rows, Stream stream) override {
    const cuda::Copy2d copy{.from = {.type = cuda::MemoryType::unified, .device = rows.from, .pitch = rows.from_pitch},
                            .to = {.type = cuda::MemoryType::unified, .device = rows.to, .pitch = rows.to_pitch},
                            .width = static_cast<std::size_t>(rows.width),
                            .height = static_cast<std::size_t>(rows.count)};
    return api_.copy_2d(&copy, stream);
  }

  // Otherwise cuMemcpy may return while a card could still read the old bytes.
  bool open_to_cards(const std::byte* base) override {
    const unsigned is_on = 1;
    return api_.set_attribute(&is_on, cuda::Attribute::synchronous_operations, base) == 0;
  }
  // It fails where the hardware has no such flush.
  void flush_writes_of_cards() override {
    if (api_.flush_writes) api_.flush_writes(cuda::in_current_context, cuda::to_owner);
  }

  Module compile(const std::string& ptx) override {
    Module module = nullptr;
    return common.load_module(&module, ptx.c_str()) == 0 ? module : nullptr;
  }

 private:
  // Pools and mapped virtual memory have no context. A new one would take much time and memory, so it comes last.
  Site context_for(int ordinal) const {
    int device = 0, current_device = 0, is_active = 0;
    unsigned flags = 0;
    Site site = 0;
    require(common.get_device(&device, ordinal), "find a buffer's GPU");
    require(api_.primary_context_state(device, &flags, &is_active), "look at a GPU's context");
    if (!is_active && api_.current_device(&current_device) == 0 && current_device == device &&
        api_.current_context(&site) == 0)
      return site;
    require(api_.retain_primary_context(&site, device), "get a GPU's context");
    if (is_active) require(api_.release_primary_context(device), "release a GPU's context");
    return site;
  }

  const char* name_of(Status status) const override {
    const char* name = nullptr;
    return api_.name_error(status, &name) == 0 ? name : "an unknown error";
  }

  const cuda::Api api_;
};

}  // namespace

std::unique_ptr<Driver> make_cuda_driver(void* library, const Fatal& fatal) {
  Driver::Common common{};
  cuda::Api api{};
  if (!find_symbols(library, common, api)) return nullptr;
  // From CUDA 11.4 on, this one tells the instances of a partitioned GPU apart.
  find_symbol(library, common.identify_device.function, "cuDeviceGetUuid_v2");
  find_symbol(library, common.exchange_capture_mode.function, "cuThreadExchangeStreamCaptureMode");
  find_symbol(library, api.flush_writes.function, "cuFlushGPUDirectRDMAWrites");
  return std::make_unique<CudaDriver>(common, api, fatal);
}

}  // namespace weft::memory::gpu
