// A folder for each test, and plain access to the file in it.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "support/harness.hpp"
#include "support/type_map.hpp"

#define EXPECT_SUCCESS(call) EXPECT_EQ(error_text(call), error_text(MPI_SUCCESS))

namespace weft::test {

inline constexpr int create_mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
inline MPI_Status* const no_status = MPI_STATUS_IGNORE;

struct FileTraits : HandleTraits<MPI_File, MPI_File_close> {
  static Handle null() { return MPI_FILE_NULL; }
};
using File = Owned<FileTraits>;
using Hints = std::vector<std::pair<std::string, std::string>>;

inline Info info_with(const Hints& hints) {
  Info info(MPI_Info_create);
  for (const auto& [key, value] : hints) MPI_Info_set(info, key.c_str(), value.c_str());
  return info;
}

inline std::string hint_of(MPI_File file, const char* key) { return info_value(Info(MPI_File_get_info, file), key); }
inline int ints_in(const MPI_Status& status) { return ask(MPI_Get_count, &status, MPI_INT); }

// Shows each rank every `ranks`th run of `length` ints.
inline void view_in_turns(MPI_File file, int length) {
  const Type run(MPI_Type_contiguous, length, MPI_INT), turn(MPI_Type_create_resized, run, 0, 4 * length * ranks);
  EXPECT_SUCCESS(MPI_File_set_view(file, 4 * length * rank, MPI_INT, turn, "native", MPI_INFO_NULL));
}

// The place in the file of each of this rank's first `count` ints in that view.
inline Ints places_in_turns(int length, int count) {
  Ints places(count);
  for (int i = 0; i < count; ++i) places[i] = (i / length * ranks + rank) * length + i % length;
  return places;
}

// Each test also checks that nothing is left beside the file.
class WithFile : public testing::Test {
 protected:
  WithFile() {
    if (rank == 0) {
      EXPECT_TRUE(mkdtemp(folder.data()));
    }
    MPI_Bcast(folder.data(), folder.size(), MPI_CHAR, 0, world);
    path = folder + "/data";
  }
  ~WithFile() override {
    remove_file();
    if (rank == 0) {
      EXPECT_EQ(rmdir(folder.c_str()), 0);
    }
  }

  File open(int mode = create_mode, const Hints& hints = {}, MPI_Comm comm = world) const {
    File file(MPI_File_open, comm, path.c_str(), mode, info_with(hints));
    EXPECT_NE(file, MPI_FILE_NULL);
    return file;
  }

  // These three are collective.
  void remove_file() const {
    MPI_Barrier(world);
    if (rank == 0) unlink(path.c_str());
    MPI_Barrier(world);
  }
  template <class Value>
  void fill(const std::vector<Value>& values) const {
    remove_file();
    if (rank == 0) {
      const int file = ::open(path.c_str(), O_CREAT | O_WRONLY, 0600);
      EXPECT_EQ(write(file, values.data(), values.size() * sizeof(Value)), std::ssize(values) * sizeof(Value));
      close(file);
    }
    MPI_Barrier(world);
  }
  template <class Value = int>
  std::vector<Value> contents() const {
    MPI_Barrier(world);
    const int file = ::open(path.c_str(), O_RDONLY);
    std::vector<Value> values(std::max<off_t>(lseek(file, 0, SEEK_END), 0) / sizeof(Value));
    lseek(file, 0, SEEK_SET);
    EXPECT_EQ(read(file, values.data(), values.size() * sizeof(Value)), std::ssize(values) * sizeof(Value));
    close(file);
    MPI_Barrier(world);
    return values;
  }

  std::string folder = "files-XXXXXX", path;
};

}  // namespace weft::test
