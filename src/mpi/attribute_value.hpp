// An attribute's value, as each language reads it.
#pragma once

#include <cstdint>
#include <memory>

namespace weft::mpi {

// C stores an address, which Fortran reads as a number. Fortran stores a number, and C is given its address.
class AttributeValue {
 public:
  AttributeValue(void* address) : address_(address), number_(reinterpret_cast<std::intptr_t>(address)) {}

  // C may read it as an int too, since the low bytes come first.
  static AttributeValue of_number(std::intptr_t number) {
    auto storage = std::make_shared<std::intptr_t>(number);
    AttributeValue value = number_at(storage.get());
    value.storage_ = std::move(storage);
    return value;
  }

  // For a predefined attribute, whose number stays where it is.
  template <class Integer>
  static AttributeValue number_at(const Integer* place) {
    AttributeValue value(const_cast<Integer*>(place));
    value.number_ = *place;
    return value;
  }

  void* for_c() const { return address_; }
  std::intptr_t for_fortran() const { return number_; }

 private:
  void* address_;
  std::intptr_t number_;
  std::shared_ptr<std::intptr_t> storage_;
};

}  // namespace weft::mpi
