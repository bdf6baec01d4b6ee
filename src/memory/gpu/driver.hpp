// What Weft needs of a GPU vendor's library. CUDA and HIP agree on most of it but for the names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "memory/gpu/entry.hpp"

namespace weft::memory::gpu {

enum class Vendor { cuda, hip };

// Ends the job. A copy that fails half-way belongs to no one call, and the GPU seldom recovers from it.
using Fatal = std::function<void(const std::string& message)>;

using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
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
inline constexpr int not_ready = 600, relaxed_capture = 2;
inline constexpr unsigned ordered_after_default_stream = 0, unordered = 1, event_without_timing = 2,
                          portable_and_mapped = 1 | 2, lazy_peer_access = 1;
// As in ROCm 5.2. A driver accepts only its own.
inline constexpr unsigned old_hip_lazy_peer_access = 0;

// The owner of an address in device or managed memory.
struct Allocation {
  Site site;
  int ordinal;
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

  using Callback = void(Stream, Status, void* argument);

  // The entry points that both vendors have in the same shape.
  struct Common {
    Entry<Status(int*, int ordinal)> get_device;
    Entry<Status(Uuid*, int device)> identify_device;
    Entry<Status(Stream*, unsigned flags)> make_stream;
    Entry<Status(Stream)> wait_for_stream;
    Entry<Status(Event*, unsigned flags)> make_event;
    Entry<Status(Event, Stream)> record_event;
    Entry<Status(Event)> wait_for_event;
    Entry<Status(Event)> query_event;
    Entry<Status(Stream, Event, unsigned flags)> wait_in_stream;
    Entry<Status(Stream, Callback*, void* argument, unsigned flags)> add_callback;
    Entry<Status(std::byte**, std::size_t)> allocate;
    Entry<Status(std::byte*)> free;
    Entry<Status(std::byte**, std::size_t, unsigned flags)> allocate_pinned;
    Entry<Status(std::byte** base, std::size_t* size, const std::byte*)> find_range;
    Entry<Status(IpcHandle*, std::byte* base)> export_memory;
    Entry<Status(std::byte**, IpcHandle, unsigned flags)> open_memory;
    Entry<Status(std::byte*)> close_memory;
    Entry<Status(Module*, const char* code)> load_module;
    Entry<Status(Kernel*, Module, const char* name)> find_kernel;
    Entry<Status(Kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                 unsigned block_z, unsigned shared_bytes, Stream, const void** arguments, void** extra)>
        launch;
    Entry<Status(int*)> exchange_capture_mode;  // which an old library lacks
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

  // While one of the program's threads captures a graph, most calls of any other would spoil it, unless that thread's
  // mode is `relaxed_capture`. Returns the mode that it had.
  int set_capture_mode(int mode) const;
  // Never waits.
  bool has_passed(Event event);

  // For an allocation that a network card is to reach. False if it may not.
  virtual bool open_to_cards(const std::byte* /*base*/) { return true; }
  // Shows running kernels what a card has written.
  virtual void flush_writes_of_cards() {}

  virtual bool has_compiler() { return true; }
  // Of PTX, or of HIP's C++. Null if the driver cannot compile it.
  virtual Module compile(const std::string& source) = 0;
  // Null if the module is.
  Kernel find_kernel(Module module, const char* name);
  void launch(Kernel kernel, std::int64_t threads, std::span<const std::uint64_t> arguments, Stream stream) const;

  std::string describe(Status status) const;
  // For a call that has to work. `action` follows "cannot".
  void require(Status status, const char* action) const {
    if (status != 0) fail(status, action);
  }
  // For a call that Weft can do without. The program never learns of the failure.
  bool succeeds(Status status) {
    if (status != 0) forget_error(status);
    return status == 0;
  }

  const Vendor vendor;
  Common common;

 private:
  virtual void forget_error(Status /*status*/) {}
  virtual const char* name_of(Status status) const = 0;
  void fail(Status status, const char* action) const;

  const Fatal& fatal_;
};

}  // namespace weft::memory::gpu
