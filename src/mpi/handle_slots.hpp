// An array of pointers that threads read without a lock while it grows and shrinks.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace weft::mpi {

class Object;

// Writers take turns. An outgrown array keeps its addresses, since a reader may still be in it, but a large one loses
// its pages and then reads as null. That happens only after its successor is published, so a reader that finds null
// in an array that is still the current one has the truth.
class HandleSlots {
 public:
  Object* get(std::uint32_t index) const {
    if (index >= capacity_.load(std::memory_order_acquire)) [[unlikely]]
      return nullptr;
    for (;;) {
      const Slot* const slots = slots_.load(std::memory_order_acquire);
      if (Object* const object = slots[index].load(std::memory_order_relaxed)) [[likely]]
        return object;
      std::atomic_thread_fence(std::memory_order_acquire);
      if (slots == slots_.load(std::memory_order_relaxed)) return nullptr;
    }
  }

  void set(std::uint32_t index, Object* object);
  // All slots from `end` on are null. If they are many, their pages go back to the system.
  void trim(std::uint32_t end);

 private:
  using Slot = std::atomic<Object*>;
  struct Free {
    void operator()(Slot* slots) const;
    std::uint32_t capacity;
  };

  void grow(std::uint32_t capacity);

  std::atomic<Slot*> slots_ = nullptr;
  std::atomic<std::uint32_t> capacity_ = 0;
  std::uint32_t written_ = 0;  // the slots from here on hold no memory
  std::vector<std::unique_ptr<Slot, Free>> generations_;
};

}  // namespace weft::mpi
