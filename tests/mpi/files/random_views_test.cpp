// Random views, memory layouts, hints and kinds of access, against the serial model.
//
// Each rank has a view of its own, so views overlap and leave holes. What is written to a byte depends only on its
// offset, so overlapping writes agree. TEST_SEED=N runs one seed, and TEST_SEEDS=N the first N.
#include <algorithm>

#include "fixture.hpp"
#include "support/random_type.hpp"

namespace weft::test {
namespace {

enum class Form { at, individual, nonblocking, at_all, all, nonblocking_all, split, count };

// One rank's view and access.
struct Side {
  Side(Random random, int size, bool is_external)
      : signature(random_signature(random, random.between(1, size))),
        tile(random_layout(random, signature, Entries::ascending).type),
        shift(8 * random.between(0, 2) - tile.map.true_lower),
        filetype(MPI_Type_create_hindexed_block, 1, 1, &shift, tile.handle),
        start(random.between(0, size)),
        unit(is_external ? tile.map.size : 1),
        offset(random.between(0, 2 * tile.map.size / unit)),
        memory(random_layout(random, is_external ? signature : random_signature(random, random.between(1, size)))),
        count(random.one_in(8) ? 0 : memory.count),
        map(memory.type.map.repeated(count)) {
    for (const TypeMap::Entry& entry : tile.map.entries)
      for (int i = 0; i < entry.size; ++i) tile_bytes.push_back(shift + entry.offset + i);
  }

  MPI_Offset byte_at(MPI_Offset position) const {
    return start + position / tile.map.size * tile.map.extent() + tile_bytes[position % tile.map.size];
  }
  MPI_Offset accessed_byte(MPI_Offset index) const { return byte_at(offset * unit + index); }

  Signature signature;
  ModelledType tile;
  MPI_Aint shift;
  Type filetype;
  MPI_Offset start, unit, offset;
  RandomLayout memory;
  int count;
  TypeMap map;
  Addresses tile_bytes;
};

class RandomViews : public WithFile {
 protected:
  void run(int seed) {
    Random common{seed};
    const int size = 1 << common.between(3, 13);
    is_external_ = common.one_in(4);
    const Side side(Random{seed, rank}, size, is_external_);
    SCOPED_TRACE("TEST_SEED=" + std::to_string(seed) + "\n  view " + side.tile.description + "\n  memory " +
                 std::to_string(side.count) + " x " + side.memory.type.description);
    const Bytes old = common.bytes(common.between(0, 8 * size));
    fill(old);
    Hints hints{{"cb_nodes", std::to_string(common.between(1, ranks))}};
    if (!common.one_in(4)) hints.emplace_back("cb_buffer_size", std::to_string(common.between(size / 4, 2 * size)));
    if (common.one_in(2)) hints.insert(hints.end(), {{"romio_cb_read", "enable"}, {"romio_cb_write", "enable"}});
    const File file = open(MPI_MODE_RDWR, hints);
    ASSERT_EQ(MPI_File_set_view(file, side.start, is_external_ ? side.filetype : MPI_BYTE, side.filetype,
                                is_external_ ? "external32" : "native", MPI_INFO_NULL),
              MPI_SUCCESS);
    const auto random_form = [&] { return static_cast<Form>(common.between(0, static_cast<int>(Form::count) - 1)); };
    check_places(file, side, std::ssize(old));
    check_read(file, side, random_form(), old);
    MPI_Barrier(world);
    check_write(file, side, random_form(), old, common);
  }

 private:
  static void check_places(MPI_File file, const Side& side, MPI_Offset size) {
    EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_byte_offset, file, side.offset), side.accessed_byte(0));
    MPI_Offset end = 0;
    while (side.byte_at(end * side.unit) < size) ++end;
    MPI_File_seek(file, 0, MPI_SEEK_END);
    EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_position, file), end);
  }

  // Between the memory's packed bytes and the file's. In external32 a number that is cut short is dropped.
  Bytes convert(const Side& side, Bytes bytes) const {
    if (!is_external_) return bytes;
    auto next = bytes.begin();
    for (const TypeMap::Entry& entry : side.map.entries) {
      if (bytes.end() - next < entry.size) break;
      const int width = std::min(entry.size, 8);
      for (int done = 0; done < entry.size; done += width, next += width) std::reverse(next, next + width);
    }
    return {bytes.begin(), next};
  }

  void check_read(MPI_File file, const Side& side, Form form, const Bytes& old) const {
    Bytes stored, packed(side.map.size);
    for (MPI_Offset i = 0; i < side.map.size && side.accessed_byte(i) < std::ssize(old); ++i)
      stored.push_back(old[side.accessed_byte(i)]);
    const Bytes found = convert(side, stored);
    TypedBuffer buffer(side.map);
    side.map.pack(buffer.bytes().data() + (buffer.origin() - buffer.first()), packed.data());
    std::ranges::copy(found, packed.begin());
    EXPECT_EQ(
        access(file, side, form, buffer.origin(), MPI_File_read_at, MPI_File_read, MPI_File_iread, MPI_File_read_at_all,
               MPI_File_read_all, MPI_File_iread_all, MPI_File_read_at_all_begin, MPI_File_read_at_all_end),
        std::ssize(found));
    EXPECT_TRUE(buffer == TypedBuffer(side.map, packed));
  }

  void check_write(MPI_File file, const Side& side, Form form, Bytes expected, Random& common) const {
    int end = side.count > 0 ? side.accessed_byte(side.map.size - 1) + 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &end, 1, MPI_INT, MPI_MAX, world);
    const Bytes fresh = common.bytes(end);
    Bytes stored, is_written(end);
    for (MPI_Offset i = 0; i < side.map.size; ++i) {
      stored.push_back(fresh[side.accessed_byte(i)]);
      is_written[side.accessed_byte(i)] = 1;
    }
    TypedBuffer buffer(side.map, convert(side, stored));
    EXPECT_EQ(access(file, side, form, buffer.origin(), MPI_File_write_at, MPI_File_write, MPI_File_iwrite,
                     MPI_File_write_at_all, MPI_File_write_all, MPI_File_iwrite_all, MPI_File_write_at_all_begin,
                     MPI_File_write_at_all_end),
              side.map.size);
    MPI_Allreduce(MPI_IN_PLACE, is_written.data(), end, MPI_UINT8_T, MPI_MAX, world);
    expected.resize(std::max<std::size_t>(expected.size(), end));
    for (int i = 0; i < end; ++i)
      if (is_written[i]) expected[i] = fresh[i];
    EXPECT_TRUE(contents<std::uint8_t>() == expected);
  }

  // Returns the bytes that the status reports.
  static int access(MPI_File file, const Side& side, Form form, void* buffer, auto at, auto individual,
                    auto nonblocking, auto at_all, auto all, auto nonblocking_all, auto begin, auto end) {
    const MPI_Datatype type = side.memory.type.handle;
    const int count = side.count;
    MPI_Status status;
    MPI_File_seek(file, side.offset, MPI_SEEK_SET);
    switch (form) {
      case Form::at: at(file, side.offset, buffer, count, type, &status); break;
      case Form::individual: individual(file, buffer, count, type, &status); break;
      case Form::nonblocking: status = wait_for(post(nonblocking, file, buffer, count, type)); break;
      case Form::at_all: at_all(file, side.offset, buffer, count, type, &status); break;
      case Form::all: all(file, buffer, count, type, &status); break;
      case Form::nonblocking_all: status = wait_for(post(nonblocking_all, file, buffer, count, type)); break;
      default: begin(file, side.offset, buffer, count, type); end(file, buffer, &status);
    }
    const bool moves = form != Form::at && form != Form::at_all && form != Form::split;
    EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_position, file), side.offset + (moves ? side.map.size / side.unit : 0));
    return ask(MPI_Get_count, &status, MPI_BYTE);
  }

  bool is_external_ = false;
};

TEST_F(RandomViews, AgreeWithTheModel) {
  for (const int seed : seeds(240 / ranks)) run(seed);
}

TEST_F(RandomViews, AreRefusedUnlessTheirEntriesAscend) {
  const File file = open();
  for (const int seed : seeds(120 / ranks)) {
    Random random{seed};
    const ModelledType type = random_layout(random, random_signature(random, 40)).type;
    const auto& entries = type.map.entries;
    const bool ascends = entries[0].offset >= 0 && std::ranges::is_sorted(entries, {}, &TypeMap::Entry::offset);
    SCOPED_TRACE(type.description);
    EXPECT_CLASS(MPI_File_set_view(file, 0, MPI_BYTE, type.handle, "native", MPI_INFO_NULL),
                 ascends ? MPI_SUCCESS : MPI_ERR_IO);
  }
}

}  // namespace
}  // namespace weft::test
