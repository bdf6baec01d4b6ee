// The functions that derive a datatype from others.
#include <algorithm>

#include "mpi/calls.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {
namespace {

using NewType = Out<Handle<Datatype>>;

// What a stride or a displacement is counted in.
enum class Scale { extents, bytes };

// Starts the contents of a type that is derived from one other.
Contents contents_of(Combiner combiner, bool large, Datatype& old) {
  return {.combiner = combiner, .large = large, .datatypes = {retain(old)}};
}

// The recipe for a type that is derived from one other. `arrange` takes that one's map, and refers to nothing else.
template <class Arrange>
Recipe from_old(const Arrange& arrange) {
  return [arrange](const Contents& contents, const MapOf& map_of) { return arrange(map_of(*contents.datatypes[0])); };
}

// ScaLAPACK and its like make and free a vector type for each message, and mostly one of a few.
TypeMap map_for(const Recipe& recipe, const Contents& contents) {
  if (contents.combiner != Combiner::vector || contents.large || !contents.datatypes[0]->is_predefined())
    return recipe(contents, &Datatype::map);
  struct Recent {
    std::tuple<const Datatype*, int, int, int> arguments;
    std::optional<TypeMap> map;
  };
  static thread_local std::vector<Recent> recent(32);
  const std::vector<int>& numbers = contents.integers;
  const std::tuple arguments(contents.datatypes[0].get(), numbers[0], numbers[1], numbers[2]);
  Recent& entry = recent[(numbers[0] + 5U * numbers[1] + 11U * numbers[2]) % recent.size()];
  if (entry.arguments != arguments) entry = {arguments, recipe(contents, &Datatype::map)};
  return *entry.map;
}

void publish(Process& process, Recipe recipe, Contents contents, NewType newtype) {
  TypeMap map = map_for(recipe, contents);
  contents.recipe = std::move(recipe);
  newtype.set(process.publish(std::make_shared<Datatype>(process.gpus(), std::move(map), std::move(contents))));
}

void add_distance(Contents& contents, Count distance, Scale scale) {
  scale == Scale::bytes ? contents.add_address(distance) : contents.add_count(distance);
}

Count to_bytes(Count distance, Scale scale, const TypeMap& element) {
  return scale == Scale::bytes ? distance : checked_product(distance, element.extent());
}

void require_within(Count value, Count least, Count most, const char* array, Count index) {
  if (value < least) fail(ErrorClass::arg, "{}[{}] is {}, but must be at least {}", array, index, value, least);
  if (value > most) fail(ErrorClass::arg, "{}[{}] is {}, but must be at most {}", array, index, value, most);
}

void make_vector(Process& process, Combiner combiner, Scale scale, Count count, Count blocklength, Count stride,
                 Datatype& old, NewType newtype, bool large) {
  require_not_negative(count, "count", ErrorClass::count);
  require_not_negative(blocklength, "blocklength");
  Contents contents = contents_of(combiner, large, old);
  if (!large) contents.integers.reserve(3);
  contents.add_count(count);
  contents.add_count(blocklength);
  add_distance(contents, stride, scale);
  const auto recipe = [scale](const Contents& recorded, const MapOf& map_of) {
    const TypeMap& element = map_of(*recorded.datatypes[0]);
    const Count rows = recorded.count(0), length = recorded.count(1);
    const Count step = recorded.addresses.empty() ? recorded.count(2) : recorded.addresses[0];
    const TypeMap block = element.repeated(rows > 0 ? length : 0, element.extent());
    return block.repeated(rows, rows > 1 && length > 0 ? to_bytes(step, scale, element) : 0);
  };
  publish(process, recipe, std::move(contents), newtype);
}

// The contents hold the count of blocks, `lengths` lengths, and the displacements.
TypeMap arrange_blocks(const Contents& contents, const MapOf& map_of, Scale scale, Count lengths) {
  const bool has_addresses = scale == Scale::bytes && !contents.large;
  const TypeMap* common = contents.datatypes.size() == 1 ? &map_of(*contents.datatypes[0]) : nullptr;
  TypeMap::Builder builder;
  for (Count i = 0, count = contents.count(0); i < count; ++i) {
    const TypeMap& element = common ? *common : map_of(*contents.datatypes[i]);
    const Count length = contents.count(lengths == 1 ? 1 : 1 + i);
    const Count displacement = has_addresses ? contents.addresses[i] : contents.count(1 + lengths + i);
    if (length > 0) builder.add(element, to_bytes(displacement, scale, element), length, element.extent());
  }
  return builder.finish();
}

// Makes the indexed types and structs. A single length, or a single type in the contents, serves every block.
void make_blocks(Process& process, Contents contents, Scale scale, Count count, const std::vector<Count>& lengths,
                 Array<Count> displacements, NewType newtype) {
  require_not_negative(count, "count", ErrorClass::count);
  contents.add_count(count);
  for (const Count length : lengths) contents.add_count(length);
  for (Count i = 0; i < count; ++i) {
    require_within(lengths[lengths.size() == 1 ? 0 : i], 0, INT64_MAX, "blocklengths", i);
    add_distance(contents, displacements[i], scale);
  }
  const auto recipe = [scale, count = std::ssize(lengths)](const Contents& recorded, const MapOf& map_of) {
    return arrange_blocks(recorded, map_of, scale, count);
  };
  publish(process, recipe, std::move(contents), newtype);
}

// The dimensions of an array, from the one that varies fastest.
std::vector<int> dimensions_inside_out(int ndims, Order order) {
  if (ndims < 1) fail(ErrorClass::arg, "ndims is {}, but must be at least 1", ndims);
  std::vector<int> dimensions(ndims);
  for (int i = 0; i < ndims; ++i) dimensions[i] = order == Order::c ? ndims - 1 - i : i;
  return dimensions;
}

// Every distribution is a cyclic one with some length of block.
Count block_length(Distribution distribution, int darg, Count size, int processes, int dimension) {
  if (distribution == Distribution::none) return size;
  const Count least = distribution == Distribution::block ? (size - 1) / processes + 1 : 1;
  if (darg == default_darg) return least;
  require_within(darg, least, INT64_MAX, "dargs", dimension);
  return std::min<Count>(darg, size);
}

// The share of one process when a row of `size` elements is dealt out in blocks of `length`.
TypeMap deal(const TypeMap& element, Count size, Count length, int processes, int coordinate) {
  const Count extent = element.extent();
  const Count row_extent = checked_product(size, extent);
  const Count whole_blocks = size / length;
  const Count last_owner = whole_blocks % processes;
  const Count owned = whole_blocks / processes + (coordinate < last_owner ? 1 : 0);
  const TypeMap block = element.repeated(length, extent);
  TypeMap::Builder builder;
  if (owned > 0) builder.add(block, coordinate * length * extent, owned, owned > 1 ? processes * length * extent : 0);
  if (coordinate == last_owner) builder.add(element, whole_blocks * length * extent, size % length, extent);
  return builder.finish().resized(0, row_extent);
}

// A rank's place in a grid of processes, which is row-major whatever the array's order.
std::vector<int> coordinates_of(int rank, int size, const std::vector<int>& grid) {
  if (size < 1) fail(ErrorClass::arg, "size is {}, but must be at least 1", size);
  if (rank < 0 || rank >= size) fail(ErrorClass::arg, "rank is {}, but size is {}", rank, size);
  std::vector<int> coordinates(grid.size());
  Count processes = 1;
  for (Count i = std::ssize(grid) - 1; i >= 0; --i) {
    require_within(grid[i], 1, size / processes, "psizes", i);
    coordinates[i] = static_cast<int>(rank / processes % grid[i]);
    processes *= grid[i];
  }
  if (processes != size) fail(ErrorClass::arg, "the product of psizes is {}, but size is {}", processes, size);
  return coordinates;
}

}  // namespace

namespace call {

void type_dup(Process& process, Handle<Datatype> oldtype, NewType newtype) {
  Contents contents = contents_of(Combiner::dup, false, *oldtype);
  contents.recipe = from_old([](const TypeMap& element) { return element; });
  const auto copy = std::make_shared<Datatype>(process.gpus(), oldtype->map(), std::move(contents));
  if (oldtype->is_committed()) copy->commit();
  newtype.set(process.publish(copy));
  try {
    oldtype->attributes.copy_to(*oldtype, copy->attributes);
  } catch (...) {
    type_free(process, {newtype, Handle<Datatype>(copy.get())});
    throw;
  }
}

void type_contiguous(Process& process, Count count, Handle<Datatype> oldtype, NewType newtype, bool large) {
  require_not_negative(count, "count", ErrorClass::count);
  Contents contents = contents_of(Combiner::contiguous, large, *oldtype);
  contents.add_count(count);
  const auto arrange = [=](const TypeMap& element) { return element.repeated(count, element.extent()); };
  publish(process, from_old(arrange), std::move(contents), newtype);
}

void type_vector(Process& process, Count count, Count blocklength, Count stride, Handle<Datatype> oldtype,
                 NewType newtype, bool large) {
  make_vector(process, Combiner::vector, Scale::extents, count, blocklength, stride, *oldtype, newtype, large);
}

void type_create_hvector(Process& process, Count count, Count blocklength, Count stride, Handle<Datatype> oldtype,
                         NewType newtype, bool large) {
  make_vector(process, Combiner::hvector, Scale::bytes, count, blocklength, stride, *oldtype, newtype, large);
}

void type_indexed(Process& process, Count count, Array<Count> blocklengths, Array<Count> displacements,
                  Handle<Datatype> oldtype, NewType newtype, bool large) {
  make_blocks(process, contents_of(Combiner::indexed, large, *oldtype), Scale::extents, count,
              blocklengths.first(count), displacements, newtype);
}

void type_create_hindexed(Process& process, Count count, Array<Count> blocklengths, Array<Count> displacements,
                          Handle<Datatype> oldtype, NewType newtype, bool large) {
  make_blocks(process, contents_of(Combiner::hindexed, large, *oldtype), Scale::bytes, count, blocklengths.first(count),
              displacements, newtype);
}

void type_create_indexed_block(Process& process, Count count, Count blocklength, Array<Count> displacements,
                               Handle<Datatype> oldtype, NewType newtype, bool large) {
  require_not_negative(blocklength, "blocklength");
  make_blocks(process, contents_of(Combiner::indexed_block, large, *oldtype), Scale::extents, count, {blocklength},
              displacements, newtype);
}

void type_create_hindexed_block(Process& process, Count count, Count blocklength, Array<Count> displacements,
                                Handle<Datatype> oldtype, NewType newtype, bool large) {
  require_not_negative(blocklength, "blocklength");
  make_blocks(process, contents_of(Combiner::hindexed_block, large, *oldtype), Scale::bytes, count, {blocklength},
              displacements, newtype);
}

void type_create_struct(Process& process, Count count, Array<Count> blocklengths, Array<Count> displacements,
                        Array<Handle<Datatype>> types, NewType newtype, bool large) {
  Contents contents{Combiner::structure, large};
  for (Count i = 0; i < count; ++i) contents.datatypes.push_back(retain(*types[i]));
  make_blocks(process, std::move(contents), Scale::bytes, count, blocklengths.first(count), displacements, newtype);
}

void type_create_resized(Process& process, Handle<Datatype> oldtype, Count lb, Count extent, NewType newtype,
                         bool large) {
  Contents contents = contents_of(Combiner::resized, large, *oldtype);
  contents.add_address(lb);
  contents.add_address(extent);
  const auto arrange = [=](const TypeMap& element) { return element.resized(lb, extent); };
  publish(process, from_old(arrange), std::move(contents), newtype);
}

void type_create_subarray(Process& process, int ndims, Array<Count> sizes, Array<Count> subsizes, Array<Count> starts,
                          Order order, Handle<Datatype> oldtype, NewType newtype, bool large, const Abi& abi) {
  std::vector<std::array<Count, 3>> axes;
  for (const int i : dimensions_inside_out(ndims, order)) {
    require_within(sizes[i], 1, INT64_MAX, "sizes", i);
    require_within(subsizes[i], 0, sizes[i], "subsizes", i);
    require_within(starts[i], 0, sizes[i] - subsizes[i], "starts", i);
    axes.push_back({sizes[i], subsizes[i], starts[i]});
  }
  const auto arrange = [axes](TypeMap map) {
    for (const auto& [size, subsize, start] : axes) {
      const Count row_extent = checked_product(size, map.extent());
      map = map.repeated(subsize, map.extent(), start * map.extent()).resized(0, row_extent);
    }
    return map;
  };

  Contents contents = contents_of(Combiner::subarray, large, *oldtype);
  contents.integers.push_back(ndims);
  for (const Array<Count>& counts : {sizes, subsizes, starts})
    for (int i = 0; i < ndims; ++i) contents.add_count(counts[i]);
  contents.integers.push_back(abi.orders[static_cast<int>(order)]);
  publish(process, from_old(arrange), std::move(contents), newtype);
}

void type_create_darray(Process& process, int size, int rank, int ndims, Array<Count> gsizes,
                        Array<Distribution> distribs, Array<int> dargs, Array<int> psizes, Order order,
                        Handle<Datatype> oldtype, NewType newtype, bool large, const Abi& abi) {
  const std::vector<int> dimensions = dimensions_inside_out(ndims, order);
  const std::vector<int> grid = psizes.first(ndims);
  const std::vector<int> coordinates = coordinates_of(rank, size, grid);
  std::vector<std::tuple<Count, Count, int, int>> axes;
  for (const int i : dimensions) {
    require_within(gsizes[i], 1, INT64_MAX, "gsizes", i);
    axes.emplace_back(gsizes[i], block_length(distribs[i], dargs[i], gsizes[i], grid[i], i), grid[i], coordinates[i]);
  }
  const auto arrange = [axes](TypeMap map) {
    for (const auto& [gsize, length, processes, coordinate] : axes)
      map = deal(map, gsize, length, processes, coordinate);
    return map;
  };

  Contents contents = contents_of(Combiner::darray, large, *oldtype);
  std::vector<int>& integers = contents.integers;
  integers = {size, rank, ndims};
  for (int i = 0; i < ndims; ++i) contents.add_count(gsizes[i]);
  for (int i = 0; i < ndims; ++i) integers.push_back(abi.distributions[static_cast<int>(distribs[i])]);
  for (int i = 0; i < ndims; ++i) integers.push_back(dargs[i] == default_darg ? abi.default_darg : dargs[i]);
  integers.insert(integers.end(), grid.begin(), grid.end());
  integers.push_back(abi.orders[static_cast<int>(order)]);
  publish(process, from_old(arrange), std::move(contents), newtype);
}

}  // namespace call
}  // namespace weft::mpi
