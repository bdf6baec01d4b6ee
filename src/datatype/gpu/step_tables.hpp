// Copies of programs in device memory, in the form that the transfer kernel reads.
#pragma once

#include <unordered_map>

#include "datatype/transfer.hpp"
#include "memory/gpu/context.hpp"

namespace weft::datatype {

// A Step, or a Block as a step of one repetition.
struct StepEntry {
  std::uint64_t position, offset, stride, size;
  std::uint64_t list, count;  // its body's entries, the first in bytes from the table's start; none for adjacent bytes
};

// A body's `count` entries, followed by those of all the bodies inside it.
struct StepTable {
  Address address = 0;
  std::uint64_t count = 0;
  std::uint64_t bits = 0;  // those that are set in any offset, stride or size
};

// Freeing device memory waits for the whole GPU. So the tables share one allocation, which is emptied when it is full.
class StepTables {
 public:
  explicit StepTables(memory::gpu::Context& context) : context_(context) {}

  // Nothing if the GPU has no room. It needs a Use, and holds for work that is put on the stream before the next call.
  std::optional<StepTable> of(const Body& body);

 private:
  struct Kept {
    StepTable table;
    std::weak_ptr<const Body> body;  // keeps another from getting its address
  };

  bool make_room(std::int64_t size);

  memory::gpu::Context& context_;
  std::byte* memory_ = nullptr;
  std::int64_t capacity_ = 0, used_ = 0;
  std::unordered_map<const Body*, Kept> kept_;
};

}  // namespace weft::datatype
