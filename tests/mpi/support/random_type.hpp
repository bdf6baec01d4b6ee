// Random nested datatypes, each with its model. A seed gives the same type on every rank and machine.
#pragma once

#include <cstdint>

#include "support/type_map.hpp"
#include "support/world.hpp"

namespace weft::test {

// SplitMix64, because the standard distributions differ between C++ libraries.
class Random {
 public:
  explicit Random(std::initializer_list<int> seeds);

  // Both ends are included.
  int between(int lowest, int highest) { return lowest + static_cast<int>(next() % (highest - lowest + 1)); }
  bool one_in(int cases) { return between(1, cases) == 1; }
  Ints permutation(int count);
  Bytes bytes(std::size_t count);

 private:
  std::uint64_t next();
  std::uint64_t state_ = 0;
};

// A sequence of basic types. Any two layouts of one signature match in a message.
using Signature = std::vector<std::uint8_t>;

// A short random sequence, repeated until it holds at least this many bytes.
Signature random_signature(Random& random, int bytes);

struct ModelledType {
  Type handle;
  TypeMap map;
  std::string description;
};

// `count` instances of `type`. No two entries overlap, however many more instances follow.
struct RandomLayout {
  ModelledType type;
  int count;
};

// A file's view needs entries that ascend.
enum class Entries { in_any_order, ascending };
RandomLayout random_layout(Random& random, const Signature& signature, Entries entries = Entries::in_any_order);

// The first so many, unless TEST_SEED=N asks for one or TEST_SEEDS=N for another number.
Ints seeds(int usual_count);

}  // namespace weft::test
