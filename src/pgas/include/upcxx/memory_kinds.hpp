// Segments of GPU memory. The vendor's library is opened when a program first asks about its devices.
#pragma once

#include "allocate.hpp"
#include "collectives.hpp"

namespace upcxx {

class bad_segment_alloc : public detail::explained_bad_alloc {
 public:
  explicit bad_segment_alloc(intrank_t rank = 0)
      : explained_bad_alloc("upcxx::bad_segment_alloc: the GPU of rank " + std::to_string(rank) +
                            " has too little memory left for its segment") {}
};

namespace detail {

// A device and its allocator share this, since destroying either deactivates both.
struct open_device {
  static constexpr int closed = -1;

  void close() {
    if (segment) close_segment(std::exchange(segment, nullptr));
    id = closed;
  }

  int id;
  device_segment* segment = nullptr;
};

}  // namespace detail

class gpu_device {
 public:
  using id_type = int;
  template <class T>
  using pointer = T*;

  static constexpr id_type invalid_device_id = detail::open_device::closed, auto_device_id = -2;

  template <class T>
  static constexpr T* null_pointer() {
    return nullptr;
  }
  template <class T>
  static constexpr std::size_t default_alignment() {
    return std::max<std::size_t>(alignof(T), 256);
  }

  virtual ~gpu_device() = default;

  memory_kind kind() const { return kind_; }
  id_type device_id() const { return open_ ? open_->id : invalid_device_id; }
  bool is_active() const { return device_id() != invalid_device_id; }
  void destroy(entry_barrier level = entry_barrier::user) {
    world().upcxx_enter(level);
    if (open_) open_->close();
  }

 protected:
  gpu_device(memory_kind device_kind, id_type id) : kind_(device_kind) {
    if (id == invalid_device_id) return;
    const int count = detail::count_devices(kind_);
    if (id == auto_device_id && count == 0) return;
    if (id == auto_device_id) id = local_team().rank_me() % count;
    if (id < 0 || id >= count)
      detail::fatal(
          (detail::text() << "upcxx: GPU " << id << " was asked for, but this rank sees " << count << " of that kind")
              .str()
              .c_str());
    open_ = std::make_shared<detail::open_device>(detail::open_device{id});
  }
  gpu_device(gpu_device&&) = default;
  gpu_device& operator=(gpu_device&&) = default;

 private:
  template <class Device>
  friend class device_allocator;

  memory_kind kind_;
  std::shared_ptr<detail::open_device> open_;
};

namespace detail {

template <memory_kind Kind>
class device_of_kind final : public gpu_device {
 public:
  static constexpr memory_kind kind = Kind;

  device_of_kind(id_type id = invalid_device_id) : gpu_device(Kind, id) {}

  static id_type device_n() { return count_devices(Kind); }
  static std::string uuid(id_type id) {
    char line[64];
    identify_device(Kind, id, line, sizeof line);
    return line;
  }
  static std::string kind_info() {
    text lines;
    lines << (Kind == memory_kind::cuda_device  ? "CUDA"
              : Kind == memory_kind::hip_device ? "HIP"
                                                : "Level Zero")
          << " devices: " << device_n() << '\n';
    for (id_type id = 0; id < device_n(); ++id) lines << "  " << id << ": " << uuid(id) << '\n';
    return lines.str();
  }
};

}  // namespace detail

using cuda_device = detail::device_of_kind<memory_kind::cuda_device>;
using hip_device = detail::device_of_kind<memory_kind::hip_device>;
// There is never a device of this kind.
using ze_device = detail::device_of_kind<memory_kind::ze_device>;
#if UPCXX_KIND_HIP && !UPCXX_KIND_CUDA
using gpu_default_device = hip_device;
#else
using gpu_default_device = cuda_device;
#endif

class heap_allocator {
 public:
  virtual ~heap_allocator() { close_segment(); }

  memory_kind kind() const { return kind_; }
  bool is_active() const { return open_ && open_->segment; }
  std::int64_t segment_size() const { return static_cast<std::int64_t>(view().size); }
  std::int64_t segment_used() const { return static_cast<std::int64_t>(view().used); }
  void destroy(entry_barrier level = entry_barrier::user) {
    world().upcxx_enter(level);
    if (open_) open_->close();
  }

  template <class T>
  global_ptr<T, memory_kind::any> allocate(std::size_t count = 1,
                                           std::size_t alignment = gpu_device::default_alignment<T>()) {
    return {std::in_place, detail::allocate_on_device(segment(), detail::bytes_of(count, sizeof(T)), alignment)};
  }
  template <class T, memory_kind Kind>
  void deallocate(global_ptr<T, Kind> pointer) {
    if (pointer) detail::deallocate_on_device(segment(), pointer.upcxx_place);
  }

 protected:
  explicit heap_allocator(memory_kind device_kind) : kind_(device_kind) {}
  heap_allocator(heap_allocator&&) = default;
  heap_allocator& operator=(heap_allocator&& other) noexcept {
    if (this == &other) return *this;
    close_segment();
    open_ = std::move(other.open_);
    return *this;
  }

  // Collective. If one rank fails, all do.
  void open(const std::shared_ptr<detail::open_device>& device, std::size_t size, void* memory) {
    const bool is_wanted = device && device->id != detail::open_device::closed;
    if (is_wanted && device->segment) detail::fatal("upcxx::device_allocator: the device has an allocator already");
    if (is_wanted) (open_ = device)->segment = detail::open_segment(kind_, device->id, memory, size);
    const intrank_t failed = reduce_all(is_wanted && !is_active() ? rank_me() : -1, op_fast_max).wait();
    if (failed >= 0) throw bad_segment_alloc(failed);
  }

  detail::segment_view view() const { return is_active() ? detail::view_segment(segment()) : detail::segment_view{}; }

 private:
  detail::device_segment* segment() const {
    if (!is_active()) detail::fatal("upcxx::device_allocator: the allocator is not active");
    return open_->segment;
  }
  void close_segment() {
    if (is_active()) detail::close_segment(std::exchange(open_->segment, nullptr));
  }

  memory_kind kind_;
  std::shared_ptr<detail::open_device> open_;
};

template <class Device>
class device_allocator final : public heap_allocator {
 public:
  using device_type = Device;
  static constexpr memory_kind kind = Device::kind;

  device_allocator() : heap_allocator(kind) {}
  device_allocator(Device& device, std::size_t size, void* memory = nullptr) : heap_allocator(kind) {
    open(device.open_, size, memory);
  }
  device_allocator(Device& device, void* memory, std::size_t size) : device_allocator(device, size, memory) {}

  template <class T>
  global_ptr<T, kind> allocate(std::size_t count = 1, std::size_t alignment = Device::template default_alignment<T>()) {
    return {std::in_place, heap_allocator::allocate<T>(count, alignment).upcxx_place};
  }

  template <class T>
  global_ptr<T, kind> to_global_ptr(T* pointer) const {
    if (!pointer) return nullptr;
    const detail::segment_view own = view();
    const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(pointer) - own.start.address;
    if (offset > own.size) detail::fatal("upcxx::device_allocator::to_global_ptr: the pointer is not into its segment");
    return {std::in_place, detail::moved_by(own.start, static_cast<std::ptrdiff_t>(offset))};
  }

  template <class T>
  static T* local(global_ptr<T, kind> pointer) {
    detail::expect(!pointer || pointer.where() == rank_me(),
                   "device_allocator::local was given another rank's pointer");
    return reinterpret_cast<T*>(pointer.upcxx_place.address);
  }

  int device_id() const { return is_active() ? view().start.device >> 8 : Device::invalid_device_id; }
  template <class T>
  static int device_id(global_ptr<T, kind> pointer) {
    return pointer ? pointer.upcxx_place.device >> 8 : Device::invalid_device_id;
  }
};

using gpu_heap_allocator = device_allocator<gpu_default_device>;

template <class Device = gpu_default_device>
device_allocator<Device> make_gpu_allocator(std::size_t size, typename Device::id_type id = Device::auto_device_id,
                                            void* memory = nullptr) {
  Device device(id);
  return device_allocator<Device>(device, size, memory);
}

}  // namespace upcxx
