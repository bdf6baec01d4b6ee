// Handles. A predefined object has its ABI's number or address; any other has its kind and table index in every ABI.
#pragma once

#include <bit>
#include <type_traits>

#include "abi/process.hpp"
#include "abi/values.hpp"

namespace weft::abi {

// A handle is an int or a pointer.
template <class C>
std::uint64_t bits_of(C handle) {
  if constexpr (std::is_pointer_v<C>)
    return reinterpret_cast<std::uintptr_t>(handle);
  else
    return static_cast<std::uint32_t>(handle);
}

template <class C>
C handle_with(std::uint64_t bits) {
  if constexpr (std::is_pointer_v<C>)
    return reinterpret_cast<C>(std::uintptr_t{bits});
  else
    return static_cast<C>(bits);
}

// Finds a predefined handle's index by one multiplication and one comparison: no two of them share a slot.
template <class Word, std::size_t count>
class PredefinedIndex {
 public:
  // The first value is the null handle, and the indices count from the next.
  constexpr explicit PredefinedIndex(const std::array<Word, count>& values) : factor_(factor_for(values)) {
    indices_.fill(UINT32_MAX);
    for (std::uint32_t i = 1; i < count; ++i) {
      if (values[i] == absent) continue;
      values_[slot_of(values[i], factor_)] = values[i];
      indices_[slot_of(values[i], factor_)] = i - 1;
    }
  }

  // Too great for any table if it is not there.
  [[gnu::always_inline]] std::uint32_t of(std::uint64_t value) const {
    const Word slot = slot_of(value, factor_);
    if (values_[slot] != value) [[unlikely]]
      return UINT32_MAX;
    return indices_[slot];
  }

 private:
  static constexpr int bits = std::bit_width(count) + 3, word_bits = 8 * sizeof(Word);

  static constexpr Word slot_of(Word value, Word times) { return value * times >> (word_bits - bits); }

  static constexpr Word factor_for(const std::array<Word, count>& values) {
    constexpr Word golden_ratio = 0x9e3779b97f4a7c15 >> (64 - word_bits);
    std::array<Word, 1 << bits> taken_with{};
    for (Word candidate = golden_ratio;; candidate += 2 * golden_ratio) {
      bool collides = false;
      for (std::size_t i = 0; i < count && !collides; ++i)
        collides =
            values[i] != absent && std::exchange(taken_with[slot_of(values[i], candidate)], candidate) == candidate;
      if (!collides) return candidate;
    }
  }

  Word factor_;
  std::array<Word, 1 << bits> values_{};
  std::array<std::uint32_t, 1 << bits> indices_{};
};

// The bits of the null handle, and then of the predefined ones.
template <class T>
struct Predefined {
  static constexpr std::uint64_t at(std::size_t position) { return HandleValues<T>::all[position]; }
  static constexpr PredefinedIndex index{HandleValues<T>::all};
};

// A program may have its own copies of Open MPI's variables, so their addresses are known only once it is loaded. They
// are looked up and never followed, since a wrong handle must be an error and not a crash.
template <class T>
requires requires { HandleValues<T>::variables; }
struct Predefined<T> {
  static constexpr std::size_t count = HandleValues<T>::all.size();

  static std::uint64_t at(std::size_t position) {
    const char* variable = HandleValues<T>::variables[position];
    return variable ? bits_of(variable) : absent;
  }
  static inline const PredefinedIndex<std::uint64_t, count> index{[] {
    std::array<std::uint64_t, count> addresses{};
    for (std::size_t i = 0; i < count; ++i) addresses[i] = at(i);
    return addresses;
  }()};
};

template <class T>
struct HandleOf {
  using Core = mpi::Handle<T>;
  using C = typename HandleValues<T>::C;

  static constexpr int index_bits = mpi::ObjectTable::index_bits;
  static constexpr std::uint32_t prefix = 0x30 | static_cast<std::uint32_t>(mpi::ObjectTraits<T>::kind);
  static constexpr bool is_mostly_predefined = HandleValues<T>::all.size() > 1;

  // Null unless the handle names an object.
  [[gnu::always_inline]] static mpi::Object* find(C handle) {
    const std::uint64_t bits = bits_of(handle);
    if (__builtin_expect(bits >> index_bits == prefix, !is_mostly_predefined))
      return process().table<T>().find(bits % (1U << index_bits));
    return process().table<T>().find(Predefined<T>::index.of(bits));
  }
  [[gnu::always_inline]] static T* pointer_to(C handle) { return static_cast<T*>(find(handle)); }

  [[gnu::always_inline]] static Core from_c(C handle) {
    if (mpi::Object* object = find(handle)) [[likely]]
      return Core(object);
    return bits_of(handle) == Predefined<T>::at(0) ? Core() : Core::invalid(bits_of(handle));
  }

  static C to_c(const mpi::Object* object) {
    constexpr const auto& values = HandleValues<T>::all;
    const std::size_t position = object ? object->index() + 1 : 0;
    if (position < values.size() && values[position] != absent) return handle_with<C>(Predefined<T>::at(position));
    return handle_with<C>(prefix << index_bits | object->index());
  }

  static void store(C& target, const Core& handle) { target = to_c(handle.object()); }
};

}  // namespace weft::abi
