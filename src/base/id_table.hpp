// Values that are named by ids, so that another process or a network card can refer to them.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "base/error.hpp"

namespace weft {

// An id is a slot's number and a generation, and is never zero. A slot is used again at once, so the generation is what
// exposes an id that has outlived its value. A value stays in place.
template <class T>
class IdTable {
 public:
  using Id = std::uint64_t;

  bool empty() const { return vacant_.size() == slots_.size(); }

  Id add(T value) {
    if (vacant_.empty()) {
      slots_.emplace_back();
      vacant_.push_back(slots_.size());
    }
    Slot& slot = slots_[vacant_.back() - 1];
    slot.value.emplace(std::move(value));
    slot.id = Id{++generation_} << 32 | vacant_.back();
    vacant_.pop_back();
    return slot.id;
  }

  T& operator[](Id id) { return *slot_of(id).value; }

  // Of the values that are `wanted`.
  template <class Wanted>
  std::vector<Id> find_all(Wanted wanted) const {
    std::vector<Id> ids;
    for (const Slot& slot : slots_)
      if (slot.value && wanted(*slot.value)) ids.push_back(slot.id);
    return ids;
  }

  T take(Id id) {
    Slot& slot = slot_of(id);
    T value = std::move(*slot.value);
    slot.value.reset();
    slot.id = 0;
    vacant_.push_back(static_cast<std::uint32_t>(id));
    if (slots_.size() > most_idle_slots && empty()) {
      slots_ = std::deque<Slot>();
      vacant_ = std::vector<std::uint32_t>();
    }
    return value;
  }

 private:
  static constexpr std::size_t most_idle_slots = 256;

  struct Slot {
    Id id = 0;
    std::optional<T> value;
  };

  Slot& slot_of(Id id) {
    const std::uint32_t index = static_cast<std::uint32_t>(id) - 1;
    if (index >= slots_.size() || slots_[index].id != id)
      fail(ErrorClass::intern, "a packet names the operation {:#x}, which is over", id);
    return slots_[index];
  }

  std::deque<Slot> slots_;
  std::vector<std::uint32_t> vacant_;           // numbered from 1
  std::uint32_t generation_ = UINT32_MAX - 16;  // just short of its wrap, so that every job crosses that
};

}  // namespace weft
