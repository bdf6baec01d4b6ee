// Type signatures: which basic types a datatype's packed bytes hold, wherever those lie in memory.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "datatype/reduction.hpp"
#include "mpi/arguments.hpp"

namespace weft::mpi {

// Decides which predefined operations apply.
enum class Category { integer, real, complex, logical, byte, pair, opaque };

struct BasicType {
  const char* name;
  Category category;
  datatype::Representation representation;
};

// One amount of data in three units.
struct Amount {
  Count bytes = 0, elements = 0, external_bytes = 0;
};
using Unit = Count Amount::*;

struct Pattern;

// `count` repetitions of a pattern, which is null if there is no data.
struct Signature {
  Count count = 0;
  std::shared_ptr<const Pattern> pattern;

  static Signature scalar(const BasicType& basic, Count bytes, Count external_bytes);
  // The parts, one after the other. None is empty. `basic` is for the pair types, which are basic and have parts.
  static Signature sequence(std::vector<Signature> parts, const BasicType* basic = nullptr);

  Count total(Unit unit) const;
  // Measures the start of an array of such elements in another unit. Empty if that start ends within a scalar.
  std::optional<Count> convert(Count amount, Unit from, Unit to) const;
};

// A scalar, or at least two parts. Patterns are shared, so a signature is no larger than its type's description.
struct Pattern {
  Amount amount;
  const BasicType* basic = nullptr;
  std::vector<Signature> parts;

  ~Pattern();
};

// Goes through the scalars of `count` elements, a row of like ones at a time.
class ScalarRows {
 public:
  ScalarRows(const Signature& signature, Count count);

  // Of the current row. Null at the end.
  const Pattern* scalar() const { return pending_.empty() ? nullptr : pending_.back().pattern; }
  // Moves past at most this many scalars of the row, and returns how many.
  Count take(Count most);

 private:
  struct Pending {
    const Pattern* pattern;
    Count count;
  };

  void descend();

  std::vector<Pending> pending_;
};

// Arithmetic on sizes and displacements, which fails where it would wrap.
Count checked_sum(Count left, Count right);
Count checked_difference(Count left, Count right);
Count checked_product(Count left, Count right);

}  // namespace weft::mpi
