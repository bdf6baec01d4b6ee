// What Weft needs of a GPU vendor's library. CUDA and HIP agree on most of it but for the names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace weft::memory::gpu {

enum class Vendor { cuda, hip };

// Ends the job. A copy that fails half-way belongs to no one call, and the GPU seldom recovers from it.
using Fatal = std::function<void(const std::string& message)>;

using Status = int;  // zero is success
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Kernel = struct OpaqueKernel*;
// What owns memory and streams: a context in CUDA, and a device in HIP.
using Site = std::uintptr_t;

struct IpcHandle {
  std::array<char, 64> bytes;
};

struct Uuid {
  std::array<unsigned char, 16> bytes;
};

// The flags that have one value for both vendors.
inline constexpr unsigned ordered_after_default_stream = 0, event_without_timing = 2, portable_and_mapped = 1 | 2,
                          lazy_peer_access = 1;
// As in ROCm 5.2. A driver accepts only its own.
inline constexpr unsigned old_hip_lazy_peer_access = 0;

// The owner of an address in device or managed memory.
struct Allocation {
  Site site;
  std::uint64_t id;  // never used for another allocation of this process, if the driver has ids at all
  bool is_managed;
};

// `count` pieces of `width` bytes.
struct Rows {
  std::byte* to;
  std::uint64_t to_pitch;
  const std::byte* from;
  std::uint64_t from_pitch;
  std::int64_t width, count;
};

class Driver {
 public:
  static constexpr unsigned threads_per_block = 256;

  // The entry points that both vendors have in the same shape.
  struct Common {
    Status (*get_device)(int*, int ordinal);
    Status (*identify_device)(Uuid*, int device);
    Status (*make_stream)(Stream*, unsigned flags);
    Status (*wait_for_stream)(Stream);
    Status (*make_event)(Event*, unsigned flags);
    Status (*record_event)(Event, Stream);
    Status (*wait_for_event)(Event);
    Status (*allocate)(std::byte**, std::size_t);
    Status (*free)(std::byte*);
    Status (*allocate_pinned)(std::byte**, std::size_t, unsigned flags);
    Status (*find_range)(std::byte** base, std::size_t* size, const std::byte*);
    Status (*export_memory)(IpcHandle*, std::byte* base);
    Status (*open_memory)(std::byte**, IpcHandle, unsigned flags);
    Status (*close_memory)(std::byte*);
  };

  Driver(Vendor vendor, const Common& common, const Fatal& fatal) : vendor(vendor), common(common), fatal_(fatal) {}
  virtual ~Driver() = default;

  // Nothing for host memory, pinned or not. It never initialises the vendor's library.
  virtual std::optional<Allocation> find(const void* address) = 0;
  // These do initialise it.
  virtual int count_devices() = 0;
  // Why there are no devices, if it knows.
  virtual Status start_status() = 0;
  virtual Site open_device(int ordinal) = 0;
  Uuid identify_device(int ordinal) const;

  // Makes the site current on this thread, as all further calls need. Returns what to pass to `leave`.
  virtual Site enter(Site site) = 0;
  virtual void leave(Site previous) = 0;

  virtual Status copy(std::byte* to, const std::byte* from, std::size_t length, Stream stream) = 0;
  virtual Status copy_rows(const Rows& rows, Stream stream) = 0;

  // Null if the driver cannot run this PTX.
  virtual Kernel compile(const std::string& /*ptx*/, const char* /*name*/) { return nullptr; }
  virtual void launch(Kernel, std::int64_t /*threads*/, std::span<const std::uint64_t> /*arguments*/, Stream) {}

  std::string describe(Status status) const;
  // For a call that has to work. `action` follows "cannot".
  void require(Status status, const char* action) const {
    if (status != 0) fail(status, action);
  }
  // For a call that Weft can do without. The program never learns of the failure.
  bool succeeds(Status status) {
    if (status != 0) forget_error();
    return status == 0;
  }

  const Vendor vendor;
  const Common common;

 private:
  virtual void forget_error() {}
  virtual const char* name_of(Status status) const = 0;
  void fail(Status status, const char* action) const;

  const Fatal& fatal_;
};

}  // namespace weft::memory::gpu
