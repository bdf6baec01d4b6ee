// Types are grown from their signature: one that repeats becomes copies of a type for its period, and any other is
// cut into the members of a struct. Each type's data spans no more than its extent, so copies never overlap.
#include "support/random_type.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <sstream>

namespace weft::test {
namespace {

using SignatureView = std::span<const std::uint8_t>;

struct Basic {
  MPI_Datatype handle;
  int size;
  const char* name;
};

const Basic basics[] = {{MPI_CHAR, 1, "char"},   {MPI_SHORT, 2, "short"},   {MPI_INT, 4, "int"},
                        {MPI_FLOAT, 4, "float"}, {MPI_DOUBLE, 8, "double"}, {MPI_C_DOUBLE_COMPLEX, 16, "complex"}};

// Gaps in bytes are multiples of this, so that no extent is padded.
constexpr int alignment = 8;
constexpr int deepest_nesting = 4;
constexpr int most_runs = 4, longest_run = 4, longest_period = most_runs * longest_run;

template <class Value>
std::ostream& operator<<(std::ostream& stream, const std::vector<Value>& values) {
  constexpr std::size_t most_shown = 8;
  stream << '[';
  for (std::size_t i = 0; i < std::min(values.size(), most_shown); ++i) stream << (i ? " " : "") << values[i];
  return stream << (values.size() > most_shown ? " ...]" : "]");
}

template <class First, class... Rest>
std::string describe(const char* constructor, const First& first, const Rest&... rest) {
  std::ostringstream stream;
  stream << constructor << '(' << first;
  ((stream << ", " << rest), ...);
  return stream.str() + ')';
}

ModelledType resized(const ModelledType& old, MPI_Aint lower, MPI_Aint extent) {
  return {Type(MPI_Type_create_resized, old.handle, lower, extent), old.map.resized(lower, extent),
          describe("resized", lower, extent, old.description)};
}

ModelledType contiguous(int count, const ModelledType& old) {
  return {Type(MPI_Type_contiguous, count, old.handle), old.map.repeated(count),
          describe("contiguous", count, old.description)};
}

TypeMap map_of_blocks(const Ints& lengths, const Addresses& offsets, const TypeMap& element) {
  TypeMap map;
  for (std::size_t i = 0; i < lengths.size(); ++i) map.append(element, offsets[i], lengths[i]);
  return map;
}

TypeMap map_of_vector(int count, int length, MPI_Aint stride, const TypeMap& element) {
  TypeMap map;
  for (int i = 0; i < count; ++i) map.append(element, i * stride, length);
  return map;
}

ModelledType vector(int count, int length, int stride, const ModelledType& old) {
  return {Type(MPI_Type_vector, count, length, stride, old.handle),
          map_of_vector(count, length, stride * old.map.extent(), old.map),
          describe("vector", count, length, stride, old.description)};
}

class Generator {
 public:
  Generator(Random& random, Entries entries) : random_(random), ascends_(entries == Entries::ascending) {}

  ModelledType type_for(SignatureView signature, int depth) {
    if (depth <= 0 || signature.size() == 1) {
      const int copies = repetitions(signature).back();
      if (signature.size() > 1 && copies == 1) return structure(signature, depth);
      if (signature.size() > 1) return contiguous(copies, type_for(signature.first(signature.size() / copies), depth));
      if (depth <= 0 || !random_.one_in(3)) return basic(signature[0]);
    }
    const int copies = pick(repetitions(signature));
    if (signature.size() > 1 && random_.one_in(copies == 1 ? 2 : 8)) return structure(signature, depth);
    return copies_of(type_for(signature.first(signature.size() / copies), depth - 1), copies);
  }

  // Every number of equal parts that the signature can be cut into, ascending.
  static Ints repetitions(SignatureView signature) {
    Ints counts = divisors(signature.size());
    std::erase_if(counts, [&](int parts) {
      return !std::equal(signature.begin() + signature.size() / parts, signature.end(), signature.begin());
    });
    return counts;
  }

  int pick(const Ints& choices) { return choices[random_.between(0, choices.size() - 1)]; }

 private:
  static Ints divisors(int number) {
    Ints found;
    for (int divisor = 1; divisor <= number; ++divisor)
      if (number % divisor == 0) found.push_back(divisor);
    return found;
  }

  static ModelledType basic(int kind) {
    return {Type(MPI_Type_dup, basics[kind].handle), TypeMap::basic(basics[kind].size), basics[kind].name};
  }

  ModelledType copies_of(const ModelledType& old, int copies) {
    const int length = pick(divisors(copies)), blocks = copies / length;
    switch (random_.between(0, ascends_ ? 8 : 10)) {
      case 0: return contiguous(copies, old);
      case 1: return vector(blocks, length, random_sign() * (length + random_.between(0, 2)), old);
      case 2: return hvector(blocks, length, old);
      case 3: return indexed(random_partition(copies), false, old);
      case 4: return hindexed(random_partition(copies), false, old);
      case 5: return indexed(Ints(blocks, length), true, old);
      case 6: return hindexed(Ints(blocks, length), true, old);
      case 7: return subarray(random_factors(copies), old);
      case 8: return darray(random_factors(copies), old);
      // A transposed matrix, whose columns interleave.
      case 9: return enclosed(contiguous(length, resized(vector(blocks, 1, length, old), 0, old.map.extent())));
      // A negative extent lays the copies out backwards.
      default: return enclosed(contiguous(copies, resized(old, old.map.lower, -old.map.extent())));
    }
  }

  int random_sign() { return !ascends_ && random_.one_in(3) ? -1 : 1; }
  int random_gap(int unit) { return unit * random_.between(0, 2); }

  // Some parts are zero.
  Ints random_partition(int total) {
    const int longest = random_.between(1, total);
    Ints parts;
    for (; total > 0; total -= parts.back()) parts.push_back(random_.between(0, std::min(total, longest)));
    return parts;
  }

  Ints random_factors(int product) {
    Ints factors(random_.between(1, 3));
    for (int& factor : factors) {
      factor = pick(divisors(product));
      product /= factor;
    }
    factors.back() *= product;
    return factors;
  }

  // Offsets that put blocks of these widths side by side, in order or shuffled, from below or above zero.
  template <class Offset>
  std::vector<Offset> place(const Ints& lengths, Offset element_width, int gap_unit) {
    const Ints order =
        !ascends_ && random_.one_in(2) ? random_.permutation(lengths.size()) : sequence(0, lengths.size());
    std::vector<Offset> offsets(lengths.size());
    Offset end = gap_unit * random_.between(-4, 2);
    for (int block : order) {
      offsets[block] = end;
      end += lengths[block] * element_width + random_gap(gap_unit);
    }
    return offsets;
  }

  ModelledType enclosed(const ModelledType& old) {
    const MPI_Aint lower = old.map.true_lower + alignment * random_.between(-3, 1);
    return resized(old, lower, old.map.true_extent() + random_gap(random_.one_in(4) ? 1 : alignment));
  }

  ModelledType hvector(int blocks, int length, const ModelledType& old) {
    const int sign = random_sign();
    const MPI_Aint stride = sign * (length * old.map.extent() + random_gap(alignment));
    return {Type(MPI_Type_create_hvector, blocks, length, stride, old.handle),
            map_of_vector(blocks, length, stride, old.map),
            describe("hvector", blocks, length, stride, old.description)};
  }

  ModelledType indexed(const Ints& lengths, bool as_block, const ModelledType& old) {
    const Ints places = place(lengths, 1, 1);
    Addresses offsets(places.begin(), places.end());
    for (MPI_Aint& offset : offsets) offset *= old.map.extent();
    const int count = lengths.size();
    return {as_block ? Type(MPI_Type_create_indexed_block, count, lengths[0], places.data(), old.handle)
                     : Type(MPI_Type_indexed, count, lengths.data(), places.data(), old.handle),
            map_of_blocks(lengths, offsets, old.map),
            describe(as_block ? "indexed_block" : "indexed", lengths, places, old.description)};
  }

  ModelledType hindexed(const Ints& lengths, bool as_block, const ModelledType& old) {
    const Addresses offsets = place<MPI_Aint>(lengths, old.map.extent(), alignment);
    const int count = lengths.size();
    return {as_block ? Type(MPI_Type_create_hindexed_block, count, lengths[0], offsets.data(), old.handle)
                     : Type(MPI_Type_create_hindexed, count, lengths.data(), offsets.data(), old.handle),
            map_of_blocks(lengths, offsets, old.map),
            describe(as_block ? "hindexed_block" : "hindexed", lengths, offsets, old.description)};
  }

  static TypeMap map_of_array(std::vector<TypeMap::Axis> axes, bool c_order, const TypeMap& element) {
    if (!c_order) std::reverse(axes.begin(), axes.end());
    return TypeMap::array(axes, element);
  }

  ModelledType subarray(const Ints& subsizes, const ModelledType& old) {
    Ints sizes, starts;
    std::vector<TypeMap::Axis> axes;
    for (int subsize : subsizes) {
      starts.push_back(random_.between(0, 1));
      sizes.push_back(starts.back() + subsize + random_.between(0, 1));
      axes.push_back({sizes.back(), sequence(starts.back(), subsize)});
    }
    const bool c_order = random_.one_in(2);
    return {Type(MPI_Type_create_subarray, sizes.size(), sizes.data(), subsizes.data(), starts.data(),
                 c_order ? MPI_ORDER_C : MPI_ORDER_FORTRAN, old.handle),
            map_of_array(axes, c_order, old.map),
            describe("subarray", sizes, subsizes, starts, c_order ? "C" : "Fortran", old.description)};
  }

  ModelledType darray(const Ints& owned_counts, const ModelledType& old) {
    Ints sizes, distributions, arguments, grid;
    std::vector<TypeMap::Axis> axes;
    int processes = 1, process = 0;
    for (int owned : owned_counts) {
      const int distribution = pick({MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC});
      const int width = distribution == MPI_DISTRIBUTE_NONE ? 1 : random_.between(1, 3);
      const int coordinate = random_.between(0, width - 1);
      const bool cyclic = distribution == MPI_DISTRIBUTE_CYCLIC;
      const int block = cyclic ? random_.between(1, 3) : owned;

      // The dimension grows until this process owns enough, which often cuts its last block short.
      TypeMap::Axis axis{0, {}};
      for (; std::ssize(axis.selected) < owned; ++axis.size)
        if (axis.size / block % width == coordinate) axis.selected.push_back(axis.size);
      const int default_block = cyclic ? 1 : (axis.size + width - 1) / width;

      sizes.push_back(axis.size);
      distributions.push_back(distribution);
      arguments.push_back(block == default_block ? MPI_DISTRIBUTE_DFLT_DARG : block);
      grid.push_back(width);
      axes.push_back(axis);
      processes *= width;
      process = process * width + coordinate;
    }
    const bool c_order = random_.one_in(2);
    return {
        Type(MPI_Type_create_darray, processes, process, sizes.size(), sizes.data(), distributions.data(),
             arguments.data(), grid.data(), c_order ? MPI_ORDER_C : MPI_ORDER_FORTRAN, old.handle),
        map_of_array(axes, c_order, old.map),
        describe("darray", process, sizes, distributions, arguments, grid, c_order ? "C" : "Fortran", old.description)};
  }

  // Always resized, since libraries disagree on the bounds of a struct whose members are padded or resized.
  ModelledType structure(SignatureView signature, int depth) {
    std::vector<ModelledType> members;
    Ints lengths, widths;
    // Cutting a long signature within its period would leave parts that only more structs can describe.
    const int unit = signature.size() <= longest_period ? 1 : signature.size() / repetitions(signature).back();
    while (!signature.empty()) {
      const int most_units = signature.size() / unit - members.empty();
      const SignatureView part =
          signature.first(unit * (members.size() == 3 ? most_units : random_.between(1, most_units)));
      signature = signature.subspan(part.size());
      lengths.push_back(pick(repetitions(part)));
      members.push_back(type_for(part.first(part.size() / lengths.back()), depth - 1));
      widths.push_back(lengths.back() * members.back().map.extent());
    }
    Addresses offsets = place<MPI_Aint>(widths, 1, random_.one_in(4) ? 1 : alignment);
    TypeMap map;
    Types handles;
    std::vector<std::string> descriptions;
    for (std::size_t i = 0; i < members.size(); ++i) {
      offsets[i] -= members[i].map.true_lower;
      map.append(members[i].map, offsets[i], lengths[i]);
      handles.push_back(members[i].handle);
      descriptions.push_back(members[i].description);
    }
    return enclosed({Type(MPI_Type_create_struct, handles.size(), lengths.data(), offsets.data(), handles.data()), map,
                     describe("struct", lengths, offsets, descriptions)});
  }

  Random& random_;
  const bool ascends_;
};

}  // namespace

Random::Random(std::initializer_list<int> seeds) {
  for (int seed : seeds) state_ = next() + seed;
}

std::uint64_t Random::next() {
  std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

Ints Random::permutation(int count) {
  Ints order = sequence(0, count);
  for (int i = 1; i < count; ++i) std::swap(order[i], order[between(0, i)]);
  return order;
}

Bytes Random::bytes(std::size_t count) {
  Bytes values(count);
  for (std::uint8_t& value : values) value = static_cast<std::uint8_t>(next());
  return values;
}

Signature random_signature(Random& random, int bytes) {
  Signature period;
  int period_bytes = 0;
  for (int runs = random.one_in(2) ? 1 : random.between(2, most_runs); runs > 0; --runs) {
    const int kind = random.between(0, std::size(basics) - 1), length = random.between(1, longest_run);
    period.insert(period.end(), length, kind);
    period_bytes += length * basics[kind].size;
  }
  // A count with many divisors can be nested in many ways.
  int repeats = (bytes + period_bytes - 1) / period_bytes;
  if (repeats > 12) repeats += 12 - repeats % 12;
  Signature signature;
  while (repeats-- > 0) signature.insert(signature.end(), period.begin(), period.end());
  return signature;
}

RandomLayout random_layout(Random& random, const Signature& signature, Entries entries) {
  Generator generator(random, entries);
  for (;;) {
    const int count = random.one_in(2) ? 1 : generator.pick(Generator::repetitions(signature));
    const int depth = random.between(0, deepest_nesting);
    ModelledType type = generator.type_for(SignatureView(signature).first(signature.size() / count), depth);
    // Gaps multiply with nesting: try again rather than fill memory with them.
    const std::ptrdiff_t reach = type.map.extent() * count + std::abs(type.map.true_lower);
    if (reach <= 6 * type.map.size * count + 4096) return {std::move(type), count};
  }
}

Ints seeds(int usual_count) {
  if (const char* only = std::getenv("TEST_SEED")) return {std::stoi(only)};
  const char* count = std::getenv("TEST_SEEDS");
  return sequence(0, count ? std::stoi(count) : usual_count);
}

}  // namespace weft::test
