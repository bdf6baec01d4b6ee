// The tests' own use of a GPU. TEST_GPU=cuda or hip names the vendor, whose library is loaded when it is first needed:
// the real one, or a double that comes first on the loader's path.
#pragma once

#include <cstddef>
#include <vector>

namespace weft::test {

enum class Vendor { none, cuda, hip };
Vendor vendor();

// Only CUDA has `mapped` memory here, which is virtual memory that the program has put together.
enum class Kind { host, device, managed, pinned, pooled, mapped };
// Host memory, unless there is a vendor. The sequence differs from rank to rank.
Kind random_kind();

class Memory {
 public:
  Memory(Kind kind, std::size_t size);
  template <class Value>
  Memory(Kind kind, const std::vector<Value>& values) : Memory(kind, values.size() * sizeof(Value)) {
    assign(values);
  }
  Memory(const Memory&) = delete;
  ~Memory();

  template <class Value = std::byte>
  Value* at(std::size_t index = 0) const {
    return static_cast<Value*>(first_) + index;
  }
  template <class Value>
  void assign(const std::vector<Value>& values) const {
    copy(first_, values.data(), values.size() * sizeof(Value));
  }
  template <class Value = int>
  std::vector<Value> contents() const {
    std::vector<Value> values(size_ / sizeof(Value));
    copy(values.data(), first_, values.size() * sizeof(Value));
    return values;
  }

 private:
  void copy(void* to, const void* from, std::size_t length) const;

  const Kind kind_;
  const std::size_t size_;
  void* first_ = nullptr;
};

namespace gpu {

// Of the calling thread. The number wraps round the devices.
void use_device(int number);
void reset_device();
std::size_t free_bytes();

// Null is the default stream.
void* make_stream();
void start_copy(void* to, const void* from, std::size_t length, void* stream = nullptr);
void wait(void* stream = nullptr);
// Of the vendor's library. Null if it has none of that name.
void* symbol(const char* name);

bool is_double();
// See tests/mpi/gpu/double/machine.hpp. Zero with a real GPU.
long count_of(const char* counter);

}  // namespace gpu
}  // namespace weft::test
