// The standard's promises on NFS, where each rank has a client of its own. They are doubles, unless the ranks start in
// real mounts, as in tests/rdma/test_nfs.py.
#include <linux/magic.h>
#include <sys/vfs.h>

#include "file_system_double.hpp"
#include "fixture.hpp"

namespace weft::test {
namespace {

constexpr int rounds = 3;

struct Nfs : WithFile {
  Nfs() {
    file_system = {};
    struct statfs system {};
    if (statfs(".", &system) != 0 || system.f_type != NFS_SUPER_MAGIC) file_system.nfs.emplace();
  }
  ~Nfs() override {
    EXPECT_EQ(file_system.lock_calls, 0);
    file_system = {};
  }

  static void write(MPI_File file, int place, const Ints& values) {
    EXPECT_SUCCESS(MPI_File_write_at(file, 4 * MPI_Offset{place}, values.data(), values.size(), MPI_INT, no_status));
  }
  static Ints read_whole(MPI_File file, decltype(MPI_File_read_at) read = MPI_File_read_at) {
    Ints values = blank(4096);
    MPI_Status status;
    EXPECT_SUCCESS(read(file, 0, values.data(), values.size(), MPI_INT, &status));
    values.resize(ints_in(status));
    return values;
  }
  static void sync_barrier_sync(MPI_File file) {
    EXPECT_SUCCESS(MPI_File_sync(file));
    MPI_Barrier(world);
    EXPECT_SUCCESS(MPI_File_sync(file));
  }

  // The ranks take turns to change the file and make it longer, and all read it after each turn.
  static void take_turns(MPI_File file, void (*publish)(MPI_File)) {
    for (int turn = 0; turn < rounds * ranks; ++turn) {
      const Ints values = sequence(turn, 100 + turn);
      if (turn % ranks == rank) write(file, 0, values);
      publish(file);
      EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_size, file), 4 * std::ssize(values));
      EXPECT_INTS(read_whole(file), values);
      publish(file);
    }
  }
};

TEST_F(Nfs, SyncBarrierSyncShowsAnotherClientsWrites) { take_turns(open(), sync_barrier_sync); }

TEST_F(Nfs, SyncBarrierSyncServesSeparateOpens) { take_turns(open(create_mode, {}, MPI_COMM_SELF), sync_barrier_sync); }

TEST_F(Nfs, AtomicModeNeedsNoSync) {
  const File file = open();
  MPI_File_set_atomicity(file, 1);
  take_turns(file, [](MPI_File) { MPI_Barrier(world); });
}

TEST_F(Nfs, AFileThatIsOnlyReadIsCachedUntilTheNextSyncOrOpen) {
  const File written = open(), kept_open = open(MPI_MODE_RDONLY);
  if (file_system.nfs) {
    EXPECT_EQ(file_system.nfs->direct.size(), ranks > 1 ? 1 : 0);
  }
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    const Ints values = sequence(turn, 100 + turn / 3);
    if (rank == 0) write(written, 0, values);
    sync_barrier_sync(written);
    if (turn % 2) MPI_File_sync(kept_open);
    EXPECT_INTS(turn % 2 ? read_whole(kept_open) : read_whole(open(MPI_MODE_RDONLY)), values);
    MPI_Barrier(world);
  }
}

TEST_F(Nfs, NeighboursInOnePageKeepTheirBytes) {
  for (const MPI_Comm comm : {world, MPI_COMM_SELF}) {
    {
      const File file = open(create_mode, {}, comm);
      if (rank == 0) write(file, 0, blank(ranks));
      sync_barrier_sync(file);
      read_whole(file);
      sync_barrier_sync(file);
      Ints own = blank(1);
      MPI_File_read_at(file, 4 * MPI_Offset{rank}, own.data(), 1, MPI_INT, no_status);
      MPI_Barrier(world);
      write(file, rank, {rank});
    }
    MPI_Barrier(world);
    EXPECT_INTS(read_whole(open(MPI_MODE_RDONLY)), sequence(0, ranks));
  }
}

// The windows are smaller than a page.
TEST_F(Nfs, ARankReadsWhatAnAggregatorWroteForIt) {
  const File file = open(create_mode, {{"cb_buffer_size", "400"}, {"romio_cb_write", "enable"}});
  view_in_turns(file, 3);
  for (int round = 0; round < rounds; ++round) {
    const Ints values = sequence(1000 * rank + round, 150 + 3 * round);
    EXPECT_SUCCESS(MPI_File_write_at_all(file, 0, values.data(), values.size(), MPI_INT, no_status));
    EXPECT_INTS(read_whole(file), values);
    EXPECT_INTS(read_whole(file, MPI_File_read_at_all), values);
  }
}

TEST_F(Nfs, TheSharedPointerAppendsWithoutLoss) {
  const File file = open();
  for (int turn = 0; turn < rounds * ranks; ++turn) {
    if (turn % ranks == rank) {
      MPI_File_write_shared(file, &turn, 1, MPI_INT, no_status);
      read_whole(file);
    }
    MPI_Barrier(world);
  }
  sync_barrier_sync(file);
  EXPECT_INTS(read_whole(file), sequence(0, rounds * ranks));
  MPI_File_seek(file, 0, MPI_SEEK_END);
  EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_position, file), 4 * rounds * ranks);
}

// Rank 0, which changes the size, has last seen the file empty.
TEST_F(Nfs, SizesChangeFromWhatTheServerHas) {
  for (const int mode : {MPI_MODE_RDWR, MPI_MODE_WRONLY}) {
    const File file = open(MPI_MODE_CREATE | mode);
    MPI_File_set_size(file, 0);
    if (rank == ranks - 1) write(file, 0, sequence(1, 2000));
    EXPECT_SUCCESS(MPI_File_set_size(file, 0));
    EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_size, file), 0);
    MPI_Barrier(world);
    if (rank == ranks - 1) write(file, 0, sequence(1, 2000));
    EXPECT_SUCCESS(MPI_File_preallocate(file, 4 * MPI_Offset{3000}));
    sync_barrier_sync(file);
    Ints expected = sequence(1, 2000);
    expected.resize(3000);
    EXPECT_INTS(read_whole(open(MPI_MODE_RDONLY)), expected);
  }
}

TEST_F(Nfs, ANewFileIsFoundWhereItsNameWasMissing) {
  for (int round = 0; round < rounds; ++round) {
    MPI_File_delete(path.c_str(), MPI_INFO_NULL);
    MPI_File_delete(path.c_str(), MPI_INFO_NULL);
    const File file = open(create_mode | MPI_MODE_EXCL);
    EXPECT_SUCCESS(MPI_File_write_ordered(file, &rank, 1, MPI_INT, no_status));
    sync_barrier_sync(file);
    EXPECT_INTS(read_whole(file), sequence(0, ranks));
  }
}

TEST_F(Nfs, RanksThatNameDifferentFilesFail) {
  SKIP_BELOW_RANKS(2);
  MPI_File file = MPI_FILE_NULL;
  const std::string name = rank == ranks - 1 ? folder + "/other" : path;
  EXPECT_CLASS(MPI_File_open(world, name.c_str(), create_mode, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE);
}

}  // namespace
}  // namespace weft::test
