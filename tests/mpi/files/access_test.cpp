// Reading and writing: views, the file pointers, atomic mode and the data representations.
#include <algorithm>
#include <cstring>

#include "fixture.hpp"

namespace weft::test {
namespace {

using Access = WithFile;

MPI_Offset position_of(MPI_File file) { return ask<MPI_Offset>(MPI_File_get_position, file); }
MPI_Offset shared_position_of(MPI_File file) { return ask<MPI_Offset>(MPI_File_get_position_shared, file); }

TEST_F(Access, UnevenSubarraysOnACartesianGrid) {
  Ints grid(2), periods(2), place(2), sizes{37, 53}, lengths(2), starts(2), cells;
  MPI_Dims_create(ranks, 2, grid.data());
  std::swap(grid[0], grid[1]);
  const Comm cart(MPI_Cart_create, world, 2, grid.data(), periods.data(), 1);
  MPI_Cart_coords(cart, ask(MPI_Comm_rank, cart), 2, place.data());
  for (int axis : {0, 1}) {
    const auto border = [&](int part) { return sizes[axis] * part * (part + 1) / (grid[axis] * (grid[axis] + 1)); };
    starts[axis] = border(place[axis]);
    lengths[axis] = border(place[axis] + 1) - starts[axis];
  }
  for (int row : sequence(starts[0], lengths[0]))
    for (int column : sequence(starts[1], lengths[1])) cells.push_back(row * sizes[1] + column);
  const Type view(MPI_Type_create_subarray, 2, sizes.data(), lengths.data(), starts.data(), MPI_ORDER_C, MPI_INT);
  const File file = open(create_mode, {}, cart);
  const int rounds = 100, total = sizes[0] * sizes[1];
  MPI_File_set_view(file, 0, MPI_INT, view, "native", MPI_INFO_NULL);
  for (int round = 0; round < rounds; ++round) {
    EXPECT_SUCCESS(MPI_File_write_all(file, cells.data(), cells.size(), MPI_INT, no_status));
    for (int& cell : cells) cell += total;
  }
  EXPECT_INTS(contents(), sequence(0, rounds * total));
}

// Two ranks name as many ints twice as nobody names, so the window looks full to one who counts bytes.
TEST_F(Access, HolesSurviveIrregularViewsAnOverlapAndAnIdleRank) {
  const int total = 1001, writers = std::max(ranks - 1, 1);
  Ints expected = blank(total), places;
  for (int i = 0; i < total; ++i) {
    if (i % 7 != 3) expected[i] = i;
    const int owner = i * i / 11 % writers;
    if (i % 7 != 3 && (owner == rank || (i % 7 == 5 && (owner + 1) % writers == rank))) places.push_back(i);
  }
  fill(blank(total));
  const File file = open();
  const Type view(MPI_Type_create_indexed_block, places.size(), 1, places.data(), MPI_INT);
  MPI_File_set_view(file, 0, MPI_INT, view, "native", MPI_INFO_NULL);
  EXPECT_SUCCESS(MPI_File_write_all(file, places.data(), places.size(), MPI_INT, no_status));
  EXPECT_INTS(contents(), expected);
}

TEST_F(Access, AVastSparseViewTakesNoTimeOrMemory) {
  const File file = open();
  const MPI_Aint gap = MPI_Aint{1} << 36;
  const Type pairs(MPI_Type_vector, 2, 1, ranks, MPI_INT), spread(MPI_Type_create_hvector, 3, 1, gap, pairs);
  const Type view(MPI_Type_contiguous, 1 << 24, spread);
  EXPECT_SUCCESS(MPI_File_set_view(file, 4 * rank, MPI_INT, view, "native", MPI_INFO_NULL));
  Ints found = blank(8);
  MPI_Status status;
  EXPECT_SUCCESS(MPI_File_write_at_all_c(file, 0, pattern(rank, 6).data(), 6, MPI_INT, no_status));
  EXPECT_SUCCESS(MPI_File_read_at_all_c(file, 0, found.data(), 6, MPI_INT, &status));
  EXPECT_EQ(slice(found, 0, ints_in(status)), pattern(rank, 6));
  EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_size, file), 2 * gap + 8 * ranks);
}

TEST_F(Access, AViewForReadingMayOverlap) {
  fill(sequence(0, 10));
  const File file = open(MPI_MODE_RDONLY);
  const Type view(MPI_Type_create_indexed_block, 3, 2, Ints{0, 1, 4}.data(), MPI_INT);
  EXPECT_SUCCESS(MPI_File_set_view(file, 0, MPI_INT, rank == 0 ? view : MPI_INT, "native", MPI_INFO_NULL));
  Ints found = blank(8);
  MPI_File_read_all(file, found.data(), 8, MPI_INT, no_status);
  EXPECT_EQ(found, rank == 0 ? (Ints{0, 1, 1, 2, 4, 5, 6, 7}) : sequence(0, 8));
}

TEST_F(Access, NonblockingCollectivesOverlapEachOtherAndMessages) {
  const int count = 6000, parts = 3;
  const File file = open(create_mode, {{"cb_buffer_size", "8192"}});
  view_in_turns(file, 5);
  const Ints places = places_in_turns(5, parts * count);
  Ints found = blank(parts * count);
  Requests requests;
  // The others start only when rank 0 has started all of its own.
  if (rank != 0) receive_ints(1, 0, 0);
  for (int i = 0; i < parts; ++i)
    requests.push_back(
        post(MPI_File_iwrite_all, file, &places[i * count], 1, Type(MPI_Type_contiguous, count, MPI_INT)));
  for (int peer = 1; rank == 0 && peer < ranks; ++peer) send_pattern(0, 1, peer, 0);
  EXPECT_EQ(position_of(file), parts * count);
  wait_for_all(requests);
  EXPECT_EQ(ints_in(wait_for(post(MPI_File_iread_at_all, file, 0, found.data(), found.size(), MPI_INT))), found.size());
  EXPECT_INTS(found, places);
  EXPECT_INTS(contents(), sequence(0, parts * count * ranks));
}

TEST_F(Access, AppendingStartsBothPointersAtTheEnd) {
  fill(Ints{7, 8});
  const File file = open(MPI_MODE_RDWR | MPI_MODE_APPEND);
  EXPECT_EQ(position_of(file), 8);
  EXPECT_EQ(shared_position_of(file), 8);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  EXPECT_EQ(position_of(file), 0);
  EXPECT_EQ(shared_position_of(file), 0);
  MPI_File_seek_shared(file, -1, MPI_SEEK_END);
  MPI_File_seek_shared(file, 4, MPI_SEEK_CUR);
  EXPECT_CLASS(MPI_File_seek_shared(file, -6, MPI_SEEK_CUR), MPI_ERR_ARG);
  EXPECT_EQ(shared_position_of(file), 5);
}

TEST_F(Access, OrderedAccessGoesByRank) {
  const File file = open();
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  const int below = rank * (rank - 1) / 2, total = ranks * (ranks - 1) / 2;
  const Ints first = sequence(below, rank), second = sequence(total + below, rank);
  MPI_Status status;
  MPI_File_write_ordered(file, first.data(), rank, MPI_INT, no_status);
  MPI_File_write_ordered_begin(file, second.data(), rank, MPI_INT);
  MPI_File_write_ordered_end(file, second.data(), &status);
  EXPECT_EQ(ints_in(status), rank);
  EXPECT_EQ(shared_position_of(file), 2 * total);
  EXPECT_EQ(contents(), sequence(0, 2 * total));

  Ints found = blank(rank);
  MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
  MPI_File_read_ordered_begin(file, found.data(), rank, MPI_INT);
  MPI_File_read_ordered_end(file, found.data(), no_status);
  EXPECT_EQ(found, first);
  MPI_File_read_ordered(file, found.data(), rank, MPI_INT, no_status);
  EXPECT_EQ(found, second);
}

TEST_F(Access, TheSharedPointerGivesEachPlaceOnce) {
  const int count = 40;
  const File file = open();
  for (const int value : sequence(rank * count, count))
    value % 2 ? MPI_File_write_shared(file, &value, 1, MPI_INT, no_status)
              : ints_in(wait_for(post(MPI_File_iwrite_shared, file, &value, 1, MPI_INT)));
  Ints written = contents(), times_read(ranks * count);
  std::ranges::sort(written);
  ASSERT_EQ(written, sequence(0, ranks * count));
  MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
  for (int value = 0; ints_in(wait_for(post(MPI_File_iread_shared, file, &value, 1, MPI_INT))) == 1;)
    ++times_read[value];
  MPI_Allreduce(MPI_IN_PLACE, times_read.data(), times_read.size(), MPI_INT, MPI_SUM, world);
  EXPECT_EQ(times_read, Ints(ranks * count, 1));
}

// Rank 0 makes no MPI call until it sees the others' data in the file.
TEST_F(Access, TheSharedPointerAndTheLockNeedNoHelpFromRankZero) {
  const File file = open();
  MPI_File_set_atomicity(file, 1);
  if (rank != 0) MPI_File_write_shared(file, &rank, 1, MPI_INT, no_status);
  const int plain = ::open(path.c_str(), O_RDONLY);
  while (rank == 0 && lseek(plain, 0, SEEK_END) < 4 * (ranks - 1)) sleep_milliseconds(1);
  close(plain);
  EXPECT_EQ(std::ssize(contents()), ranks - 1);
}

TEST_F(Access, AtomicModeNeverShowsHalfAWrite) {
  const int count = 150;
  fill(Ints(2 * count));
  const File file = open();
  MPI_File_set_view(file, 0, MPI_INT, Type(MPI_Type_create_resized, MPI_INT, 0, 8), "native", MPI_INFO_NULL);
  MPI_File_set_atomicity(file, 5);
  EXPECT_EQ(ask(MPI_File_get_atomicity, file), 1);
  for (int round = 0; round < 20; ++round) {
    Ints values(count, round * ranks + rank);
    (round % 4 ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, values.data(), count, MPI_INT, no_status);
    MPI_File_read_at(file, 0, values.data(), count, MPI_INT, no_status);
    EXPECT_INTS(values, Ints(count, values[0]));
  }
}

TEST_F(Access, External32ScalesPortableTypesOnly) {
  const File file = open();
  const Type turn(MPI_Type_create_subarray, 1, &ranks, Ints{1}.data(), &rank, MPI_ORDER_C, MPI_LONG);
  EXPECT_SUCCESS(MPI_File_set_view(file, 0, MPI_LONG, turn, "external32", MPI_INFO_NULL));
  const auto extent_of = [&](MPI_Datatype type) { return ask<MPI_Aint>(MPI_File_get_type_extent, file, type); };
  EXPECT_EQ(extent_of(MPI_DOUBLE_INT), 12);
  EXPECT_EQ(extent_of(Type(MPI_Type_vector, 2, 1, 3, MPI_LONG)), 16);
  EXPECT_EQ(extent_of(Type(MPI_Type_indexed_c, 1, std::vector<MPI_Count>{2}.data(), std::vector<MPI_Count>{9}.data(),
                           Type(MPI_Type_dup, MPI_LONG))),
            8);
  EXPECT_EQ(extent_of(Type(MPI_Type_create_hvector, 2, 1, 25, MPI_LONG)), 29);

  const std::vector<long> values{0x01020300 + rank, -2};
  std::vector<long> found(3);
  MPI_Status status;
  MPI_File_write_all(file, values.data(), 2, MPI_LONG, no_status);
  EXPECT_EQ(position_of(file), 2);
  Ints expected = sequence(0x00030201, ranks, 1 << 24);
  expected.resize(2 * ranks, static_cast<int>(0xfeffffff));
  EXPECT_EQ(contents(), expected);
  MPI_File_read_at_all(file, 0, found.data(), 3, MPI_LONG, &status);
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_LONG), 2);
  EXPECT_EQ(found, (std::vector<long>{values[0], -2, 0}));
}

// Stores every other short of the memory as an int, multiplied by `*factor`. A negative one cannot be stored.
int extent_of_widened(MPI_Datatype type, MPI_Aint* extent, void*) {
  *extent = 4;
  return type == MPI_SHORT ? MPI_SUCCESS : MPI_ERR_TYPE;
}
int widen(void* memory, MPI_Datatype, int count, void* stored, MPI_Offset position, void* factor) {
  for (int i = 0; i < count; ++i) {
    const short value = static_cast<short*>(memory)[2 * (position + i)];
    if (value < 0) return MPI_ERR_ARG;
    static_cast<int*>(stored)[i] = value * *static_cast<int*>(factor);
  }
  return MPI_SUCCESS;
}
int narrow(void* memory, MPI_Datatype, int count, void* stored, MPI_Offset position, void* factor) {
  for (int i = 0; i < count; ++i)
    static_cast<short*>(memory)[2 * (position + i)] = static_cast<int*>(stored)[i] / *static_cast<int*>(factor);
  return MPI_SUCCESS;
}

TEST_F(Access, ARegisteredRepresentationConvertsInPieces) {
  static int factor = 1000;
  const int count = 30'000;
  EXPECT_SUCCESS(MPI_Register_datarep("widened", narrow, widen, extent_of_widened, &factor));
  EXPECT_CLASS(
      MPI_Register_datarep_c("widened", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C, extent_of_widened, nullptr),
      MPI_ERR_DUP_DATAREP);
  const File file = open(create_mode, {{"cb_buffer_size", "30001"}});
  const Type turn(MPI_Type_create_subarray, 1, &ranks, Ints{1}.data(), &rank, MPI_ORDER_C, MPI_SHORT);
  const Type every_other(MPI_Type_create_resized, MPI_SHORT, 0, 4);
  EXPECT_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "widened", MPI_INFO_NULL), MPI_ERR_CONVERSION);
  EXPECT_SUCCESS(MPI_File_set_view(file, 0, MPI_SHORT, turn, "widened", MPI_INFO_NULL));

  // On a little-endian machine, every other short is an int's low half.
  Ints values = sequence(rank, count), found(count), expected(count * ranks);
  EXPECT_SUCCESS(MPI_File_write_all(file, values.data(), count, every_other, no_status));
  for (int i = 0; i < count * ranks; ++i) expected[i] = (i / ranks + i % ranks) * factor;
  EXPECT_INTS(contents(), expected);
  EXPECT_SUCCESS(MPI_File_read_at_all(file, 0, found.data(), count, every_other, no_status));
  EXPECT_INTS(found, values);
  if (rank == ranks - 1) values.back() = -1;
  EXPECT_CLASS(MPI_File_write_at_all(file, 0, values.data(), count, every_other, no_status), MPI_ERR_CONVERSION);
}

}  // namespace
}  // namespace weft::test
