// The GPU libraries that the program has loaded. Until it loads one there is no device memory, so Weft loads none.
//
// A program may load one at any time, and there are no hooks. But the loader appends to a list, so one look at the
// entry that was last at MPI_Init shows that nothing has been loaded since. That is all that a host program pays.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/gpu/driver.hpp"

namespace weft::memory::gpu {

// Whether the program has loaded the vendor's library, and Weft would use it. This calls nothing in it.
bool is_loaded(Vendor vendor);

class Drivers {
 public:
  struct Found {
    Driver& driver;
    Allocation allocation;
  };

  explicit Drivers(Fatal fatal) : fatal_(std::move(fatal)) {}

  // Call it once MPI has loaded the libraries that it needs.
  void start_watching();

  // If so, all memory is host memory.
  bool are_absent() const {
    return __atomic_load_n(watched_.load(std::memory_order_relaxed), __ATOMIC_RELAXED) == nullptr;
  }

  // Nothing for host memory.
  std::optional<Found> find(const void* address);

  // For a program that asks for the vendor's devices by name. Null if there is no library of use.
  Driver* load(Vendor vendor);
  // Whether the vendor's buffers would work here. It initialises the vendor's library.
  bool supports(Vendor vendor);

 private:
  struct Loaded {
    std::string path;
    std::unique_ptr<Driver> driver;  // null if the library is of no use
    const Loaded* next;
  };

  bool is_plainly_host(const void* address) const;
  void notice_new_libraries();
  void adopt(const std::string& path, Vendor vendor);

  static constexpr const void* nothing = nullptr;
  static constexpr const void* something = &nothing;

  std::atomic<const void* const*> watched_ = &something;
  const Fatal fatal_;
  bool is_off_ = false;
  std::uintptr_t heap_start_ = UINTPTR_MAX, stack_start_ = 0, stack_end_ = 0;
  std::atomic<unsigned long long> loads_seen_ = 0;
  std::atomic<const Loaded*> newest_ = nullptr;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Loaded>> owned_;
};

}  // namespace weft::memory::gpu
