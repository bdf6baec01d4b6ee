// Opening files, their hints, their error handlers, and invalid arguments.
#include <sys/stat.h>

#include "fixture.hpp"

namespace weft::test {
namespace {

struct Files : WithFile {
  int try_open(int mode, const std::string& name, MPI_Comm comm = world) const {
    MPI_File file;
    const int code = MPI_File_open(comm, name.c_str(), mode, MPI_INFO_NULL, &file);
    EXPECT_EQ(file == MPI_FILE_NULL, code != MPI_SUCCESS);
    return code == MPI_SUCCESS ? MPI_File_close(&file) : code;
  }
  const bool is_last = rank == ranks - 1;
};

MPI_Offset size_of(MPI_File file) { return ask<MPI_Offset>(MPI_File_get_size, file); }

TEST_F(Files, ModesDecideWhetherAFileIsMade) {
  EXPECT_CLASS(try_open(MPI_MODE_RDWR, path), MPI_ERR_NO_SUCH_FILE);
  EXPECT_SUCCESS(try_open(create_mode | MPI_MODE_EXCL, path));
  EXPECT_CLASS(try_open(create_mode | MPI_MODE_EXCL, path), MPI_ERR_FILE_EXISTS);
  EXPECT_SUCCESS(try_open(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, path));
  EXPECT_CLASS(MPI_File_delete(path.c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
  for (const std::string& name : {folder, std::string(), folder + "/" + std::string(300, 'x')})
    EXPECT_CLASS(try_open(MPI_MODE_RDONLY, name), MPI_ERR_BAD_FILE);
}

TEST_F(Files, OneRanksBadOpenFailsOnAll) {
  for (const int mode : {0, MPI_MODE_RDWR | MPI_MODE_WRONLY, MPI_MODE_RDONLY | MPI_MODE_CREATE,
                         MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL, create_mode | 1 << 20})
    EXPECT_CLASS(try_open(is_last ? mode : create_mode, path), MPI_ERR_AMODE);
  SKIP_BELOW_RANKS(2);
  EXPECT_CLASS(try_open(is_last ? MPI_MODE_RDWR : create_mode, path), MPI_ERR_NOT_SAME);
  const int code = try_open(create_mode, is_last ? path + "-elsewhere" : path);
  EXPECT_CLASS(code, MPI_ERR_NO_SUCH_FILE);
  EXPECT_NE(error_text(code).find("data-elsewhere"), std::string::npos) << error_text(code);
  EXPECT_CLASS(try_open(create_mode, path, uneven_intercommunicator()), MPI_ERR_COMM);
}

TEST_F(Files, OnlyAFileSystemsPrefixIsDropped) {
  EXPECT_SUCCESS(try_open(create_mode, "lustre:" + path));
  EXPECT_SUCCESS(try_open(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, "ufs:" + path));
  EXPECT_CLASS(try_open(create_mode, "other:" + path), MPI_ERR_NO_SUCH_FILE);
  EXPECT_SUCCESS(try_open(create_mode | MPI_MODE_DELETE_ON_CLOSE, folder + "/12:30"));
}

TEST_F(Files, DeleteOnCloseOutlastsAChangeOfFolder) {
  {
    const File file = open(create_mode | MPI_MODE_DELETE_ON_CLOSE);
    EXPECT_EQ(chdir(folder.c_str()), 0);
  }
  EXPECT_NE(access("data", F_OK), 0);
  EXPECT_EQ(chdir(".."), 0);
}

TEST_F(Files, KeepsItsModeAndGroupAfterTheCommunicatorIsFreed) {
  const int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN | MPI_MODE_APPEND;
  const File file = open(mode, {}, Comm(MPI_Comm_split, world, 0, -rank));
  EXPECT_EQ(ask(MPI_File_get_amode, file), mode);
  EXPECT_EQ(world_ranks_of(Group(MPI_File_get_group, file)), sequence(ranks - 1, ranks, -1));
  EXPECT_SUCCESS(MPI_File_write_ordered(file, &rank, 1, MPI_INT, no_status));
  EXPECT_EQ(contents(), sequence(ranks - 1, ranks, -1));
}

TEST_F(Files, SizesChangeAndKeepTheData) {
  fill(Ints{1, 2, 3});
  const File file = open();
  EXPECT_SUCCESS(MPI_File_preallocate(file, 4));
  EXPECT_EQ(size_of(file), 12);
  EXPECT_SUCCESS(MPI_File_set_size(file, 8));
  EXPECT_SUCCESS(MPI_File_preallocate(file, 16));
  EXPECT_SUCCESS(MPI_File_sync(file));
  EXPECT_EQ(contents(), (Ints{1, 2, 0, 0}));
  EXPECT_CLASS(MPI_File_set_size(file, is_last ? -1 : 0), MPI_ERR_ARG);
  EXPECT_CLASS(MPI_File_set_size(file, 16 + rank), ranks > 1 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
  EXPECT_EQ(size_of(file), 16);
}

TEST_F(Files, RankZerosHintsCountAndCanChange) {
  const File file = open(create_mode, {{"cb_buffer_size", std::to_string(1000 + rank)},
                                       {"cb_nodes", "1000000"},
                                       {"romio_cb_read", "perhaps"},
                                       {"file_perm", "0600"}});
  EXPECT_EQ(hint_of(file, "cb_buffer_size"), "1000");
  EXPECT_EQ(hint_of(file, "cb_nodes"), std::to_string(ranks));
  EXPECT_EQ(hint_of(file, "romio_cb_read"), "automatic");
  EXPECT_EQ(hint_of(file, "filename"), path);
  EXPECT_EQ(hint_of(file, "striping_unit"), "");

  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  MPI_File_set_info(file, info_with({{"cb_config_list", "*:1"}, {"cb_buffer_size", "-5"}}));
  EXPECT_EQ(hint_of(file, "cb_nodes"), std::to_string(sum_over(world, ask(MPI_Comm_rank, node) == 0)));
  EXPECT_EQ(hint_of(file, "cb_buffer_size"), "1000");
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", info_with({{"collective_buffering", "false"}}));
  EXPECT_EQ(hint_of(file, "romio_cb_write"), "disable");
  struct stat status {};
  stat(path.c_str(), &status);
  EXPECT_EQ(status.st_mode & 0777, 0600);
}

TEST_F(Files, AJobScriptsHintsGoUnderAndOverTheProgramsOwn) {
  const std::string_view saved =
      "\xef\xbb\xbf# tuned\r\n\r\n  CB_BUFFER_SIZE\t 5000 \r\nromio_cb_read Enable\r\ncb_nodes 1";
  fill(std::vector(saved.begin(), saved.end()));
  setenv("ROMIO_HINTS", path.c_str(), 1);
  setenv("MPICH_MPIIO_HINTS", "other:cb_buffer_size=1, */data:romio_cb_write=disable", 1);
  {
    const File file = open(MPI_MODE_RDONLY, {{"romio_cb_read", "disable"}, {"romio_cb_write", "enable"}});
    EXPECT_EQ(hint_of(file, "cb_buffer_size"), "5000");
    EXPECT_EQ(hint_of(file, "cb_nodes"), "1");
    EXPECT_EQ(hint_of(file, "romio_cb_read"), "disable");
    EXPECT_EQ(hint_of(file, "romio_cb_write"), "disable");
  }
  fill(std::vector{'\n', 'k', 'e', 'y'});
  MPI_File file = MPI_FILE_NULL;
  const std::string refusal = error_text(MPI_File_open(world, path.c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
  EXPECT_NE(refusal.find("line 2 of"), std::string::npos) << refusal;
  unsetenv("ROMIO_HINTS");
  unsetenv("MPICH_MPIIO_HINTS");
}

TEST_F(Files, InfoObjectsKeepExactlyTheirKeys) {
  const Info original = info_with({{"unknown", "value"}}), copy(MPI_Info_dup, original);
  const Comm comm(MPI_Comm_dup_with_info, world, copy);
  const File file(MPI_File_open, comm, path.c_str(), create_mode, copy);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", original);
  for (const MPI_Info info : {MPI_Info(original), MPI_Info(copy)}) {
    EXPECT_EQ(ask(MPI_Info_get_nkeys, info), 1);
    EXPECT_EQ(info_value(info, "unknown"), "value");
  }
}

std::vector<std::pair<MPI_File, int>> handled;
void record(MPI_File* file, int* code, ...) { handled.emplace_back(*file, ask(MPI_Error_class, *code)); }

TEST_F(Files, HandlersComeFromTheNullFile) {
  handled.clear();
  const File earlier = open();
  EXPECT_EQ(ask<MPI_Errhandler>(MPI_File_get_errhandler, earlier), MPI_ERRORS_RETURN);
  auto handler = ask<MPI_Errhandler>(MPI_File_create_errhandler, record);
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);
  MPI_Errhandler_free(&handler);
  const File later = open();
  try_open(0, path);
  MPI_File_sync(MPI_FILE_NULL);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  MPI_File_seek(earlier, -1, MPI_SEEK_SET);
  MPI_File_seek(later, -1, MPI_SEEK_SET);
  EXPECT_SUCCESS(MPI_File_call_errhandler(later, MPI_ERR_QUOTA));
  const decltype(handled) expected{
      {MPI_FILE_NULL, MPI_ERR_AMODE}, {MPI_FILE_NULL, MPI_ERR_FILE}, {later, MPI_ERR_ARG}, {later, MPI_ERR_QUOTA}};
  EXPECT_EQ(handled, expected);
}

TEST_F(Files, ModesLimitAccess) {
  int value = 0;
  EXPECT_CLASS(MPI_File_read(open(MPI_MODE_CREATE | MPI_MODE_WRONLY), &value, 1, MPI_INT, no_status), MPI_ERR_ACCESS);
  EXPECT_CLASS(MPI_File_write_all(open(MPI_MODE_RDONLY), &value, 1, MPI_INT, no_status), MPI_ERR_READ_ONLY);
  const File file = open(MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  EXPECT_CLASS(MPI_File_write_at(file, 0, &value, 1, MPI_INT, no_status), MPI_ERR_UNSUPPORTED_OPERATION);
  EXPECT_CLASS(MPI_File_seek_shared(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
  EXPECT_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
}

TEST_F(Files, OneRanksBadViewFailsOnAllAndKeepsTheOld) {
  const File file = open();
  const auto set_view = [&](MPI_Offset start, MPI_Datatype filetype, const char* datarep = "native") {
    return MPI_File_set_view(file, is_last ? start : 0, MPI_INT, is_last ? filetype : MPI_INT, datarep, MPI_INFO_NULL);
  };
  const auto pairs_at = [](Ints places) { return Type(MPI_Type_create_indexed_block, 2, 2, places.data(), MPI_INT); };
  const Type view = pairs_at({1, 5});
  MPI_File_set_view(file, 40, MPI_INT, view, "internal", MPI_INFO_NULL);
  for (const Ints& places : {Ints{-1, 4}, Ints{4, 0}, Ints{0, 1}})
    EXPECT_CLASS(set_view(0, pairs_at(places)), MPI_ERR_IO);
  EXPECT_CLASS(set_view(-8, MPI_INT), MPI_ERR_ARG);
  EXPECT_CLASS(set_view(MPI_DISPLACEMENT_CURRENT, MPI_INT), MPI_ERR_ARG);
  EXPECT_CLASS(set_view(0, MPI_SHORT), MPI_ERR_ARG);
  EXPECT_CLASS(set_view(0, MPI_DATATYPE_NULL), MPI_ERR_TYPE);
  EXPECT_CLASS(set_view(0, MPI_INT, "unheard of"), MPI_ERR_UNSUPPORTED_DATAREP);

  MPI_Offset start;
  MPI_Datatype etype, filetype;
  char datarep[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file, &start, &etype, &filetype, datarep);
  EXPECT_EQ(start, 40);
  EXPECT_EQ(etype, MPI_INT);
  EXPECT_EQ(ask(MPI_Type_size, filetype), 16);
  EXPECT_STREQ(datarep, "internal");
  MPI_Type_free(&filetype);
  EXPECT_EQ(ask<MPI_Offset>(MPI_File_get_byte_offset, file, 6), 40 + 4 * (6 + 5));
}

TEST_F(Files, OneRanksBadAccessFailsOnAll) {
  const File file = open();
  view_in_turns(file, 1);
  const Ints values(4);
  const auto write = [&](MPI_Offset offset, int count, MPI_Datatype type) {
    if (!is_last) return MPI_File_write_at_all(file, 0, values.data(), 4, MPI_INT, no_status);
    return MPI_File_write_at_all(file, offset, values.data(), count, type, no_status);
  };
  EXPECT_CLASS(write(-1, 1, MPI_INT), MPI_ERR_ARG);
  EXPECT_CLASS(write(INT64_MAX / 4, 1, MPI_INT), MPI_ERR_ARG);
  EXPECT_CLASS(write(0, -1, MPI_INT), MPI_ERR_COUNT);
  EXPECT_CLASS(write(0, 1, MPI_DATATYPE_NULL), MPI_ERR_TYPE);
  EXPECT_CLASS(write(0, 3, MPI_SHORT), MPI_ERR_TYPE);
  EXPECT_CLASS(MPI_File_write_ordered(file, is_last ? nullptr : values.data(), 1, MPI_INT, no_status), MPI_ERR_BUFFER);
  MPI_Request request;
  const int code = MPI_File_iwrite_all(file, values.data(), is_last ? -1 : 1, MPI_INT, &request);
  EXPECT_CLASS(is_last ? code : MPI_Wait(&request, no_status), MPI_ERR_COUNT);
  EXPECT_EQ(contents(), Ints());

  EXPECT_CLASS(MPI_File_write_all_end(file, values.data(), no_status), MPI_ERR_IO);
  EXPECT_SUCCESS(MPI_File_write_all_begin(file, values.data(), 1, MPI_INT));
  EXPECT_CLASS(MPI_File_write_all_begin(file, values.data(), 1, MPI_INT), MPI_ERR_IO);
  EXPECT_SUCCESS(MPI_File_write_all_end(file, values.data(), no_status));
}

}  // namespace
}  // namespace weft::test
