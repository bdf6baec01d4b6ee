// What is particular to Open MPI's ABI.
#include <algorithm>
#include <cstring>

#include "support/harness.hpp"

// As a program that includes Open MPI's mpif.h calls them.
extern "C" {
extern int mpi_fortran_in_place_;
extern char ompi_mpi_2cplex[];
void mpi_allreduce_(void* in, void* out, int* count, int* datatype, int* op, int* comm, int* ierror);
void mpi_irecv_(void* data, int* count, int* datatype, int* source, int* tag, int* comm, int* request, int* ierror);
void mpi_wait_f08_(int* request, int* status, int* ierror);
void mpi_op_create_(void (*function)(int*, int*, int*, int*), int* commutes, int* op, int* ierror);
void mpi_comm_get_attr_(int* comm, int* key, MPI_Aint* value, int* found, int* ierror);
int OMPI_C_MPI_COMM_DUP_FN(MPI_Comm, int, void*, void*, void*, int*);
int OMPI_C_MPI_COMM_NULL_COPY_FN(MPI_Comm, int, void*, void*, void*, int*);
int OMPI_C_MPI_COMM_NULL_DELETE_FN(MPI_Comm, int, void*, void*);
decltype(MPI_Allreduce_init) MPIX_Allreduce_init;
}

namespace weft::test {
namespace {

int fortran_world = 0, fortran_integer = 7, fortran_sum = 3, one = 1;

TEST(OpenMpi, NamesBothLibraries) {
  char text[MPI_MAX_LIBRARY_VERSION_STRING];
  ask(MPI_Get_library_version, text);
  EXPECT_TRUE(std::string(text).starts_with("Open MPI v") && std::strstr(text, "Weft")) << text;
  int major = 0;
  const int minor = ask(MPI_Get_version, &major);
  EXPECT_INTS(Ints({major, minor}), Ints{3, 1});
}

TEST(OpenMpi, HandlesAreOtherNumbersInFortran) {
  EXPECT_INTS(Ints({MPI_Comm_c2f(world), MPI_Comm_c2f(MPI_COMM_NULL), MPI_Type_c2f(MPI_DOUBLE), MPI_Op_c2f(MPI_SUM),
                    MPI_Request_c2f(MPI_REQUEST_NULL), MPI_File_c2f(MPI_FILE_NULL)}),
              Ints{0, 2, 46, 3, 0, 0});
  EXPECT_EQ(MPI_Comm_f2c(0), world);
  EXPECT_EQ(MPI_Comm_f2c(2), MPI_COMM_NULL);
  EXPECT_EQ(MPI_Type_f2c(7), MPI_INTEGER);
  const Comm copy(MPI_Comm_dup, world);
  EXPECT_EQ(MPI_Comm_f2c(MPI_Comm_c2f(copy)), MPI_Comm{copy});
}

TEST(OpenMpi, FortranWorksOnHandlesThatCMade) {
  const Comm copy(MPI_Comm_dup, world);
  int comm = MPI_Comm_c2f(copy), sum = rank;
  EXPECT_EQ(ask(mpi_allreduce_, &mpi_fortran_in_place_, &sum, &one, &fortran_integer, &fortran_sum, &comm), 0);
  EXPECT_EQ(sum, ranks * (ranks - 1) / 2);

  int got = untouched, any = -1, request = 0, fields[6]{};
  ask(mpi_irecv_, &got, &one, &fortran_integer, &any, &any, &comm, &request);
  MPI_Send(&rank, 1, MPI_INTEGER, right, 9, copy);
  mpi_wait_f08_(&request, fields, nullptr);
  EXPECT_INTS(Ints({got, request, fields[0], fields[1], fields[3], fields[4], fields[5]}),
              Ints{left, 0, left, 9, 0, 4, 0});
  EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Status_f2c, fields)), Ints{left, 9, 1});
}

TEST(OpenMpi, AnOperationOfFortranGetsItsHandlesWhoeverUsesIt) {
  int number = 0;
  ask(
      mpi_op_create_, [](int* in, int* inout, int*, int* datatype) { *inout = *in + *datatype; }, &one, &number);
  MPI_Op op = MPI_Op_f2c(number);
  int in = 100, inout = 0;
  MPI_Reduce_local(&in, &inout, 1, MPI_INTEGER, op);
  EXPECT_EQ(inout, 100 + fortran_integer);
  MPI_Op_free(&op);
}

TEST(OpenMpi, KeysAreTheSameInFortran) {
  int key = 0, found = 0;
  MPI_Aint greatest_tag = 0;
  ask(mpi_comm_get_attr_, &fortran_world, &key, &greatest_tag, &found);
  EXPECT_EQ(greatest_tag, INT32_MAX);
}

TEST(OpenMpi, PredefinedCallbacksAreFunctions) {
  for (auto* copy : {OMPI_C_MPI_COMM_DUP_FN, OMPI_C_MPI_COMM_NULL_COPY_FN}) {
    int key = 0;
    MPI_Comm_create_keyval(copy, OMPI_C_MPI_COMM_NULL_DELETE_FN, &key, nullptr);
    const Comm first(MPI_Comm_dup, world);
    MPI_Comm_set_attr(first, key, &rank);
    int* value = nullptr;
    ask(MPI_Comm_get_attr, Comm(MPI_Comm_dup, first), key, static_cast<void*>(&value));
    EXPECT_EQ(value, copy == OMPI_C_MPI_COMM_DUP_FN ? &rank : nullptr);
    MPI_Comm_free_keyval(&key);
  }
}

TEST(OpenMpi, PersistentCollectivesHaveTheirOlderNames) {
  int sum = 0;
  MPI_Request request = post(MPIX_Allreduce_init, &one, &sum, 1, MPI_INT, MPI_SUM, world, MPI_INFO_NULL);
  MPI_Start(&request);
  wait_for(request);
  EXPECT_EQ(sum, ranks);
  MPI_Request_free(&request);
}

TEST(OpenMpi, ItsOwnSplitTypesLeaveNobodyOut) {
  const auto members = [](int type) { return members_of(Comm(MPI_Comm_split_type, world, type, 0, MPI_INFO_NULL)); };
  EXPECT_INTS(members(OMPI_COMM_TYPE_CLUSTER), sequence(0, ranks));
  EXPECT_INTS(members(OMPI_COMM_TYPE_HOST), members(MPI_COMM_TYPE_SHARED));
  for (int type = OMPI_COMM_TYPE_HWTHREAD; type <= OMPI_COMM_TYPE_NUMA; ++type)
    EXPECT_EQ(std::ranges::count(members(type), rank), 1) << type;
}

TEST(OpenMpi, ALongKeyIsCutToTheRoomThatProgramsHave) {
  const Info info(MPI_Info_create);
  MPI_Info_set(info, std::string(100, 'k').c_str(), "value");
  char key[2 * MPI_MAX_INFO_KEY];
  MPI_Info_get_nthkey(info, 0, key);
  EXPECT_EQ(key, std::string(MPI_MAX_INFO_KEY - 1, 'k'));
}

TEST_F(ErrorsReturn, CodesAreClassesThatStillExplainThemselves) {
  EXPECT_EQ(MPI_Send(&rank, 1, MPI_INT, 1234, 0, world), MPI_ERR_RANK);
  EXPECT_EQ(MPI_Send(&rank, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT);
  EXPECT_NE(error_text(MPI_ERR_RANK).find("1234"), std::string::npos);
  EXPECT_EQ(error_text(MPI_ERR_QUOTA), "quota exceeded");
  EXPECT_EQ(MPI_Comm_set_errhandler(world, MPI_ERRHANDLER_NULL), MPI_ERR_ARG);
}

TEST_F(ErrorsReturn, AnAddressThatIsNoHandleIsNotFollowed) {
  for (char* wrong : {ompi_mpi_2cplex, ompi_mpi_int + 8, ompi_mpi_comm_world, static_cast<char*>(nullptr),
                      reinterpret_cast<char*>(8), reinterpret_cast<char*>(-4096)})
    EXPECT_EQ(MPI_Send(&rank, 1, reinterpret_cast<MPI_Datatype>(wrong), 0, 0, world), MPI_ERR_TYPE);
}

}  // namespace
}  // namespace weft::test
