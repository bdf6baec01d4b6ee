// Changes to memory that are atomic element by element, among all the ranks and threads of a node.
#pragma once

#include "datatype/buffer.hpp"
#include "datatype/reduction.hpp"
#include "remote/control.hpp"

namespace weft::remote {

using datatype::Buffer;

// It holds no pointer, so it can be sent.
struct Accumulate {
  enum class Kind : std::uint8_t {
    read,
    replace,
    reduce,
    compare_and_swap,  // of one element; the operand is the new value and then the expected one
  };

  Kind kind;
  std::int32_t element_size;
  datatype::Reduction reduction{};
  datatype::Representation representation{};

  std::int64_t operand_size(std::int64_t length) const {
    return kind == Kind::read ? 0 : kind == Kind::compare_and_swap ? 2 * length : length;
  }
};

// Updates the packed bytes [position, position + length) of `target`. Unless it is empty, `before` gets what they were.
void apply(transport::shm::Node& node, Control& control, const Accumulate& accumulate, const Buffer& target,
           std::int64_t position, std::int64_t length, const Buffer& operand, const Buffer& before);

// The same for a sum of one integer. Returns false, having done nothing, if no atomic instruction can make it.
bool try_fetch_add(transport::shm::Node& node, Control& control, std::byte* target, std::int64_t size,
                   const std::byte* operand, std::byte* before);

// The same for one aligned word of 4 or 8 bytes that is never updated in bulk.
void apply_to_word(const Accumulate& accumulate, std::byte* word, const Buffer& operand, const Buffer& before);

}  // namespace weft::remote
