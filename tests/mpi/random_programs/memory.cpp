// Windows and files. No two ranks write to one place, unless they add, so the order does not matter to the model.
#include <unistd.h>

#include <filesystem>

#include "random_programs/program.hpp"

namespace weft::test {

// A window has a block that is only read, one that all add to, a counter, and a block for each origin to put to.
void Program::use_window() {
  const int n = 1 + draw_count(1 << 15), seed = draw_seed(), counter = 2 * n, all = counter + 1 + size_ * n;
  const int flavor = common_.between(0, 1), epoch = common_.between(0, 2);
  Ints own(all), expected = pattern(seed + self_, all);
  int* memory = own.data();
  const MPI_Aint bytes = all * sizeof(int);
  const Win window = flavor == 0 ? Win(MPI_Win_create, memory, bytes, sizeof(int), MPI_INFO_NULL, comm_)
                                 : Win(MPI_Win_allocate, bytes, sizeof(int), MPI_INFO_NULL, comm_, &memory);
  std::ranges::copy(expected, memory);
  epoch == 0 ? MPI_Win_fence(0, window) : MPI_Barrier(comm_);
  if (epoch == 1) MPI_Win_lock_all(0, window);

  std::list<Ints> operands;
  std::list<std::pair<Ints, Ints>> fetched;  // with what they must be
  for (int origin = 0; origin < size_; ++origin) {
    for (const int target : common_.permutation(size_)) {
      const int kind = common_.between(0, 3), count = common_.between(1, n), place = counter + 1 + origin * n;
      const Ints& data = operands.emplace_back(pattern(draw_seed(), kind == 3 ? 1 : count));
      for (std::size_t i = 0; target == self_ && i < data.size(); ++i) {
        if (kind == 0) expected[place + i] = data[i];
        if (kind == 1) expected[n + i] += data[i];
        if (kind == 3) expected[counter] += data[i];
      }
      if (origin != self_) continue;
      if (epoch == 2) MPI_Win_lock(own_.one_in(2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window);
      if (kind == 0) MPI_Put(data.data(), count, MPI_INT, target, place, count, MPI_INT, window);
      if (kind == 1) MPI_Accumulate(data.data(), count, MPI_INT, target, n, count, MPI_INT, MPI_SUM, window);
      if (kind == 2)
        MPI_Get(fetched.emplace_back(blank(count), pattern(seed + target, count)).first.data(), count, MPI_INT, target,
                0, count, MPI_INT, window);
      if (kind == 3)
        MPI_Fetch_and_op(data.data(), operands.emplace_back(1).data(), MPI_INT, target, counter, MPI_SUM, window);
      if (epoch == 1 && own_.one_in(2)) MPI_Win_flush(target, window);
      if (epoch == 2) MPI_Win_unlock(target, window);
      dawdle();
    }
  }
  if (epoch == 1) MPI_Win_unlock_all(window);
  epoch == 0 ? MPI_Win_fence(MPI_MODE_NOSUCCEED, window) : MPI_Barrier(comm_);
  MPI_Win_lock(MPI_LOCK_SHARED, self_, 0, window);
  EXPECT_INTS(Ints(memory, memory + all), expected) << "flavor " << flavor << ", epoch " << epoch;
  MPI_Win_unlock(self_, window);
  for (const auto& [got, right] : fetched) EXPECT_INTS(got, right);
}

// The file is cut into random runs. Each is written by one rank, and then read by one.
void Program::use_file() {
  struct Share {
    Ints lengths, places, values;
  } written, read;
  const int seed = draw_seed(), longest = 1 + draw_count(1 << 12);
  for (int run = 0, place = 0, runs = common_.between(1, 100); run < runs; ++run) {
    const int length = common_.between(1, longest);
    for (Share* share : {&written, &read}) {
      if (draw_rank() != self_) continue;
      share->lengths.push_back(length);
      share->places.push_back(place);
      std::ranges::copy(pattern(seed + run, length), std::back_inserter(share->values));
    }
    place += length;
  }

  Ints name{getpid(), static_cast<int>(gettid()), seed};
  MPI_Bcast(name.data(), 3, MPI_INT, 0, comm_);
  std::string path = std::filesystem::temp_directory_path() / "weft-random";
  for (const int part : name) path += "-" + std::to_string(part);
  auto file = ask<MPI_File>(MPI_File_open, comm_, path.c_str(),
                            MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL);
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  const auto look_at = [&](const Share& share) {
    const Type runs(MPI_Type_indexed, share.lengths.size(), share.lengths.data(), share.places.data(), MPI_INT);
    MPI_File_set_view(file, 0, MPI_INT, share.lengths.empty() ? MPI_INT : runs, "native", MPI_INFO_NULL);
  };
  look_at(written);
  (common_.one_in(2) ? MPI_File_write_all : MPI_File_write)(file, written.values.data(), written.values.size(), MPI_INT,
                                                            MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(comm_);
  MPI_File_sync(file);
  look_at(read);
  Ints got = blank(read.values.size());
  wait_for(post(common_.one_in(2) ? MPI_File_iread_all : MPI_File_iread, file, got.data(), got.size(), MPI_INT));
  EXPECT_INTS(got, read.values);
  MPI_File_close(&file);
}

}  // namespace weft::test
