// Values by number, found with one load, of which few may exist among very many numbers.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>
#include <unordered_map>

namespace weft {

// The index comes from calloc, so the pages of a large one take no memory until they are written.
template <class T>
class SparseTable {
 public:
  explicit SparseTable(std::size_t size) { resize(size); }

  T* find(std::size_t number) const { return number < size_ ? index_.get()[number] : nullptr; }

  // It stays in place.
  T& add(std::size_t number, T value) {
    if (number >= size_) resize(2 * number + 1);
    return *(index_.get()[number] = &values_.emplace(number, std::move(value)).first->second);
  }
  void erase(std::size_t number) {
    if (values_.erase(number) > 0) index_.get()[number] = nullptr;
  }

 private:
  struct Free {
    void operator()(T** index) const { std::free(index); }
  };

  void resize(std::size_t size) {
    std::unique_ptr<T*, Free> larger(static_cast<T**>(std::calloc(size, sizeof(T*))));
    if (!larger) throw std::bad_alloc();
    for (auto& [number, value] : values_) larger.get()[number] = &value;
    index_ = std::move(larger);
    size_ = size;
  }

  std::unique_ptr<T*, Free> index_;
  std::size_t size_ = 0;
  std::unordered_map<std::size_t, T> values_;
};

}  // namespace weft
