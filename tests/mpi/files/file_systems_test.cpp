// What the library asks of a file system, and how it copes with the answers.
#include <sys/mman.h>

#include <cerrno>

#include "file_system_double.hpp"
#include "fixture.hpp"

namespace weft::test {
namespace {

struct FileSystems : WithFile {
  FileSystems() { file_system = {}; }
  ~FileSystems() override { EXPECT_EQ(file_system.lock_calls, 0); }

  void write_and_read_in_turns(MPI_File file, int length, int count, bool together) const {
    view_in_turns(file, length);
    const Ints places = places_in_turns(length, count);
    Ints found = blank(count);
    const auto write = together ? MPI_File_write_at_all : MPI_File_write_at;
    const auto read = together ? MPI_File_read_at_all : MPI_File_read_at;
    EXPECT_SUCCESS(write(file, 0, places.data(), count, MPI_INT, no_status));
    EXPECT_INTS(contents(), sequence(0, count * ranks));
    EXPECT_SUCCESS(read(file, 0, found.data(), count, MPI_INT, no_status));
    EXPECT_INTS(found, places);
  }
};

TEST_F(FileSystems, ShortAndInterruptedCallsAreContinued) {
  file_system.stutters = true;
  for (const bool together : {false, true})
    for (const int length : {3, 9000}) {
      write_and_read_in_turns(open(), length, 9000, together);
      remove_file();
    }
}

TEST_F(FileSystems, OneRanksFullDiskIsAnErrorOnAll) {
  const File file = open(create_mode, {{"cb_buffer_size", "4096"}});
  Ints values(20'000);
  if (rank == ranks - 1) file_system.limit = 5000;
  for (const int length : {3, 20'000}) {
    view_in_turns(file, length);
    file_system.error = ENOSPC;
    EXPECT_CLASS(MPI_File_write_at_all(file, 0, values.data(), values.size(), MPI_INT, no_status), MPI_ERR_NO_SPACE);
    EXPECT_CLASS(MPI_File_write_at(file, 0, values.data(), values.size(), MPI_INT, no_status),
                 rank == ranks - 1 ? MPI_ERR_NO_SPACE : MPI_SUCCESS);
    file_system.error = EDQUOT;
    MPI_Request request = post(MPI_File_iwrite_at_all, file, 0, values.data(), values.size(), MPI_INT);
    EXPECT_CLASS(MPI_Wait(&request, no_status), MPI_ERR_QUOTA);
    file_system.error = EIO;
    EXPECT_CLASS(MPI_File_read_at_all(file, 0, values.data(), values.size(), MPI_INT, no_status), MPI_ERR_IO);
  }
  file_system = {};
  MPI_File_set_size(file, 0);
  write_and_read_in_turns(file, 3, 9000, true);
}

TEST_F(FileSystems, AFailedSyncFailsAgainAndSoDoesTheClose) {
  for (const char* syncs_on_close : {"true", "false"}) {
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(world, path.c_str(), create_mode, info_with({{"weft_sync_on_close", syncs_on_close}}), &file);
    MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, no_status);
    if (rank == ranks - 1) file_system.sync_error = ENOSPC;
    EXPECT_CLASS(MPI_File_sync(file), MPI_ERR_NO_SPACE);
    EXPECT_CLASS(MPI_File_sync(file), MPI_ERR_NO_SPACE);
    MPI_File_write_at(file, rank, "y", 1, MPI_CHAR, no_status);
    EXPECT_CLASS(MPI_File_sync(file), MPI_ERR_NO_SPACE);
    EXPECT_CLASS(MPI_File_close(&file), MPI_ERR_NO_SPACE);
  }
}

TEST_F(FileSystems, CloseReportsWhatItCouldNotSynchronise) {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(world, path.c_str(), create_mode, MPI_INFO_NULL, &file);
  MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, no_status);
  if (rank == ranks - 1) file_system.sync_error = EIO;
  EXPECT_CLASS(MPI_File_close(&file), MPI_ERR_IO);
  EXPECT_EQ(file, MPI_FILE_NULL);
}

TEST_F(FileSystems, CloseSynchronisesWhatWasChangedAndWillBeKept) {
  const auto syncs_after = [&](const auto& action, int mode = create_mode, const Hints& hints = {}) {
    file_system.sync_calls = 0;
    action(open(mode, hints));
    return sum_over(world, file_system.sync_calls);
  };
  const auto write = [](MPI_File file) { MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, no_status); };
  const auto write_and_sync = [&](MPI_File file) {
    write(file);
    MPI_File_sync(file);
  };
  const auto write_and_hint = [&](MPI_File file) {
    write(file);
    EXPECT_EQ(hint_of(file, "weft_sync_on_close"), "true");
    MPI_File_set_info(file, info_with({{"weft_sync_on_close", "false"}}));
    EXPECT_EQ(hint_of(file, "weft_sync_on_close"), "false");
  };
  EXPECT_EQ(syncs_after(write), ranks);
  EXPECT_EQ(syncs_after(write_and_sync), ranks);
  EXPECT_EQ(syncs_after([](MPI_File file) { MPI_File_set_size(file, 9); }), 1);
  EXPECT_EQ(syncs_after([](MPI_File) {}), 0);
  EXPECT_EQ(syncs_after(write_and_hint), 0);
  EXPECT_EQ(syncs_after(write, create_mode, {{"weft_sync_on_close", "false"}}), 0);
  EXPECT_EQ(syncs_after(write, create_mode | MPI_MODE_DELETE_ON_CLOSE), 0);
}

TEST_F(FileSystems, SequentialFilesNeedNoLocks) {
  {
    const File file = open(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    MPI_File_set_atomicity(file, 1);
    EXPECT_SUCCESS(MPI_File_write_shared(file, &untouched, 1, MPI_INT, no_status));
    EXPECT_SUCCESS(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    EXPECT_SUCCESS(MPI_File_write_ordered(file, &rank, 1, MPI_INT, no_status));
  }
  Ints expected = blank(2 * ranks);
  overwrite(expected, sequence(0, ranks), ranks);
  EXPECT_EQ(contents(), expected);
}

// The ranks write at once, among each other and past the file's end. The last int of each turn is nobody's.
TEST_F(FileSystems, AStridedWriteTakesFewCallsAndLeavesTheGaps) {
  constexpr int count = 40'000;
  const int turn = ranks + 1;
  const Type every_turn(MPI_Type_create_resized, MPI_INT, 0, 4 * turn);
  const Ints places = sequence(rank, count, turn);
  Ints expected = sequence(0, count * turn - 1);
  for (int gap = ranks; gap < std::ssize(expected); gap += turn) expected[gap] = gap < count ? -7 : 0;
  for (const auto write : {MPI_File_write_at, MPI_File_write_at_all}) {
    fill(Ints(count, -7));
    const File file = open(MPI_MODE_WRONLY);
    MPI_File_set_view(file, 4 * rank, MPI_INT, every_turn, "native", MPI_INFO_NULL);
    file_system.writes.clear();
    EXPECT_SUCCESS(write(file, 0, places.data(), count, MPI_INT, no_status));
    EXPECT_INTS(contents(), expected);
    EXPECT_LT(file_system.writes.size(), count / 100);
  }
}

TEST_F(FileSystems, InterleavedBlocksBecomeWholeWindows) {
  const int window = 8192, count = 10 * window / 4;
  const Hints hints{{"cb_buffer_size", std::to_string(window)}, {"romio_cb_read", ranks > 4 ? "automatic" : "enable"}};
  write_and_read_in_turns(open(create_mode, hints), 2, count, true);
  SKIP_BELOW_RANKS(2);
  for (const auto& calls : {file_system.writes, file_system.reads}) {
    EXPECT_EQ(calls.size(), 10);
    for (const auto& call : calls) EXPECT_EQ((Addresses{call.offset % window, call.length}), (Addresses{0, window}));
  }
}

TEST_F(FileSystems, OnLustreEachAggregatorKeepsToOneServer) {
  file_system.is_lustre = true;
  const int stripe = 1 << 16, servers = std::min(ranks, 3);
  const File file = open(create_mode | MPI_MODE_EXCL,
                         {{"striping_unit", "60000"}, {"striping_factor", std::to_string(servers)}, {"cb_nodes", "7"}});
  EXPECT_EQ(hint_of(file, "striping_unit"), std::to_string(stripe));
  EXPECT_EQ(hint_of(file, "striping_factor"), std::to_string(servers));
  EXPECT_EQ(hint_of(file, "cb_nodes"), std::to_string(ranks - ranks % servers));
  write_and_read_in_turns(file, 256, 4 * stripe / 4, true);
  SKIP_BELOW_RANKS(2);
  EXPECT_EQ(sum_over(world, file_system.writes.size()), 4 * ranks);
  for (const auto& call : file_system.writes)
    EXPECT_EQ((Addresses{call.offset % stripe, call.length, call.offset / stripe % servers}),
              (Addresses{0, stripe, file_system.writes[0].offset / stripe % servers}));
}

TEST_F(FileSystems, OnLustreAnOldFileKeepsItsStripes) {
  file_system.is_lustre = true;
  fill(Ints{1});
  const File file = open(create_mode, {{"striping_unit", "65536"}, {"cb_buffer_size", "300000"}});
  EXPECT_EQ(hint_of(file, "striping_unit"), "1048576");
  EXPECT_EQ(hint_of(file, "cb_buffer_size"), "262144");
  EXPECT_EQ(hint_of(file, "cb_nodes"), std::to_string(ranks));
}

// Linux writes a little less than 2 GiB in one call. The memory is never touched but for its end, and so costs nothing.
struct LargeFiles : WithFile {};
TEST_F(LargeFiles, KeepTheirTails) {
  for (const MPI_Count size : {(MPI_Count{1} << 31) - 8, MPI_Count{1} << 32}) {
    const File file = open(create_mode | MPI_MODE_DELETE_ON_CLOSE);
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    madvise(memory, size, MADV_HUGEPAGE);
    static_cast<int*>(memory)[size / 4 - 1] = 77;
    MPI_Status status;
    int tail = 0;
    EXPECT_SUCCESS(MPI_File_write_all_c(file, memory, size, MPI_BYTE, &status));
    EXPECT_EQ(ask<MPI_Count>(MPI_Get_count_c, &status, MPI_BYTE), size);
    EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_size, file), size);
    MPI_File_read_at(file, size - 4, &tail, 1, MPI_INT, no_status);
    EXPECT_EQ(tail, 77);
    munmap(memory, size);
  }
}

}  // namespace
}  // namespace weft::test
