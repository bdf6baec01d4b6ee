#include <atomic>
#include <cstring>

#include "base/signals.hpp"
#include "memory/gpu/hip_api.hpp"
#include "memory/gpu/hip_compiler.hpp"
#include "memory/gpu/vendors.hpp"

namespace weft::memory::gpu {
namespace {

// Of the runtime beneath HIP. Either may be missing.
struct Hsa {
  Status (*query)(int attribute, void* value);  // its attribute 0 is a 16-bit version
  Status (*describe_pointer)(const void*, hip::HsaPointer*, void* allocator, void* agent_count, void* agents);
};

constexpr Status first_fault = 700;

// Of this thread's calls.
thread_local int wanted_device = 0;
thread_local bool was_shielded = false;

// HIP keeps a last error for each thread, which the program may not have looked at yet. Before ROCm 7 every call
// replaces it, and from then on every call that fails.
class HipDriver final : public Driver, Shield {
 public:
  HipDriver(void* library, const Common& entries, const hip::Api& api, const hip::Errors& errors, const Hsa& hsa,
            const Fatal& fatal)
      : Driver(Vendor::hip, entries, fatal), library_(library), api_(api), errors_(errors), hsa_(hsa) {
    for_each_symbol(common, api_, [this](auto& entry, const char*) { entry.shield = this; });
    common.exchange_capture_mode.shield = this;
    common.allocate.may_fail = common.find_range.may_fail = common.export_memory.may_fail =
        common.open_memory.may_fail = true;
    common.close_memory.may_fail = common.load_module.may_fail = api_.copy_2d.may_fail = api_.count_devices.may_fail =
        true;
  }

  // Only the first query is sure to succeed on host memory, and so to leave no error for the program to find. It must
  // not ask for the type, which makes ROCm 5 follow a pointer that it reads at the address.
  std::optional<Allocation> find(const void* address) override {
    if (!is_started()) return std::nullopt;
    static constexpr std::array asked{hip::Attribute::ordinal, hip::Attribute::buffer_id};
    int device = -1;
    std::uint64_t id = 0;
    const std::array<void*, asked.size()> answers{&device, &id};
    hip::Pointer pointer{};
    const Status status = api_.query_pointer(asked.size(), asked.data(), answers.data(), address);
    // After a fault on the GPU, ROCm 7 answers every call with that.
    if (status != 0 && is_known_to_hsa(address)) require(status, "use a buffer on a GPU");
    if (!succeeds(status) || device < 0 || !succeeds(api_.describe_pointer(&pointer, address))) return std::nullopt;
    if (!pointer.is_managed && pointer.type != hip::device_type(version_)) return std::nullopt;
    return Allocation{static_cast<Site>(device), device, id + 1, pointer.is_managed != 0};
  }

  int count_devices() override {
    int count = 0;
    return succeeds(api_.count_devices(&count)) ? count : 0;
  }
  Status start_status() override {
    int count = 0;
    return api_.count_devices(&count);
  }

  Site open_device(int ordinal) override { return ordinal; }

  Site enter(Site site) override {
    int previous = 0;
    require(api_.get_device(&previous), "find the program's GPU");
    require(api_.set_device(wanted_device = static_cast<int>(site)), "use a buffer's GPU");
    return previous;
  }
  void leave(Site previous) override {
    require(api_.set_device(wanted_device = static_cast<int>(previous)), "restore the program's GPU");
  }

  Status copy(std::byte* to, const std::byte* from, std::size_t length, Stream stream) override {
    return api_.copy(to, from, length, hip::CopyKind::inferred, stream);
  }

  Status copy_rows(const Rows& rows, Stream stream) override {
    // Left to infer the kind, ROCm 5.6 to 6.0 adds a pinned or managed address's offset in its allocation twice.
    const auto kind = version_ < 60'100'000 ? hip::CopyKind::device_to_device : hip::CopyKind::inferred;
    return api_.copy_2d(rows.to, rows.to_pitch, rows.from, rows.from_pitch, rows.width, rows.count, kind, stream);
  }

  bool has_compiler() override { return is_started() && hip::find_compiler(library_, version_ / 10'000'000); }

  Module compile(const std::string& source) override {
    std::vector<char> code;
    // On a thread of its own, since the compiler calls HIP and needs a deep stack.
    const std::string target = architecture();
    if (void* const compiler = hip::find_compiler(library_, version_ / 10'000'000); compiler && !target.empty())
      start_thread([&] { code = hip::compile(compiler, source, target); }).join();
    Module module = nullptr;
    if (code.empty() || !succeeds(common.load_module(&module, code.data()))) return nullptr;
    // HIP may read it again for as long as the module lives.
    const std::lock_guard lock(mutex_);
    code_objects_.push_back(std::move(code));
    return module;
  }

 private:
  bool is_needed(bool may_fail) override {
    return was_shielded = (may_fail || version_ < 70'000'000) && errors_.peek() != 0;
  }
  Status run(const std::function<Status()>& call) override {
    Status status = 0;
    start_thread([&, device = wanted_device] {
      api_.set_device.function(device);
      status = call();
    }).join();
    return status;
  }

  // As in "gfx90a:sramecc+:xnack-". The structure differs from version to version, but all have it after the GPU's
  // name.
  std::string architecture() {
    constexpr std::size_t name_size = 256;
    alignas(8) std::array<char, 4096> properties{};
    if (!succeeds(api_.describe_device(properties.data(), wanted_device))) return "";
    const std::size_t start = std::string_view(properties.data(), properties.size()).find("gfx", name_size);
    return start == std::string_view::npos ? "" : &properties[start];
  }

  bool is_known_to_hsa(const void* address) const {
    hip::HsaPointer pointer{sizeof pointer};
    return hsa_.describe_pointer && hsa_.describe_pointer(address, &pointer, nullptr, nullptr, nullptr) == 0 &&
           pointer.type != 0;
  }

  // Any call of HIP's would start it. HSA can be asked without that, and runs whenever HIP does.
  bool is_started() {
    if (version_ != 0) return true;
    std::uint16_t hsa_version = 0;
    int version = 0;
    if (hsa_.query && hsa_.query(0, &hsa_version) != 0) return false;
    const Status status = api_.get_version(&version);
    if (status >= first_fault)
      version = 70'000'000;  // no earlier one fails so
    else if (!succeeds(status))
      return false;
    version_ = version;
    return true;
  }

  // ROCm 7 does not keep `not_ready`, and a fault that it keeps is the program's to see.
  void forget_error(Status status) override {
    if (!was_shielded && (version_ < 70'000'000 || (status != not_ready && status < first_fault))) errors_.take();
  }
  const char* name_of(Status status) const override { return errors_.name(status); }

  void* const library_;
  hip::Api api_;
  const hip::Errors errors_;
  const Hsa hsa_;
  std::mutex mutex_;
  std::vector<std::vector<char>> code_objects_;
  std::atomic<int> version_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_hip_driver(void* library, const Fatal& fatal) {
  Driver::Common common{};
  hip::Api api{};
  hip::Errors errors{};
  Hsa hsa{};
  if (!find_symbols(library, common, api) || !find_symbol(library, errors.peek, "hipPeekAtLastError") ||
      !find_symbol(library, errors.take, "hipGetLastError") || !find_symbol(library, errors.name, "hipGetErrorName"))
    return nullptr;
  find_symbol(library, api.describe_device.function, "hipGetDevicePropertiesR0600");
  find_symbol(library, common.exchange_capture_mode.function, "hipThreadExchangeStreamCaptureMode");
  find_symbol(library, hsa.query, "hsa_system_get_info");
  find_symbol(library, hsa.describe_pointer, "hsa_amd_pointer_info");
  return std::make_unique<HipDriver>(library, common, api, errors, hsa, fatal);
}

}  // namespace weft::memory::gpu
