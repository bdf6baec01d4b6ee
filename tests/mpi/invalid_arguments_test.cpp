// A bad argument gives the standard's error class, and a text that names the call and the value.
#include <cstring>

#include "support/harness.hpp"

namespace weft::test {
namespace {

// `value` is what the text must mention besides the call, and is empty where a handle has no printable value.
#define EXPECT_REFUSED(error_class, value, function, ...) \
  check_refusal(function(__VA_ARGS__), error_class, #function, value, __LINE__)

void check_refusal(int code, int error_class, const char* call, const std::string& value, int line) {
  const testing::ScopedTrace trace(__FILE__, line, call);
  const std::string text = error_text(code);
  EXPECT_CLASS(code, error_class) << text;
  EXPECT_NE(text.find(call), std::string::npos) << text;
  EXPECT_NE(text.find(value), std::string::npos) << text;
}

template <class Handle>
Handle garbage() {
  Handle handle;
  std::memset(&handle, 0x6b, sizeof handle);
  return handle;
}

// The handle that an object had before it was freed.
template <class Object>
typename Object::Handle stale(Object object) {
  return object;
}

class InvalidArguments : public ErrorsReturn {
 protected:
  // Whatever was refused, the communicator must still work.
  ~InvalidArguments() override { EXPECT_EQ(sum_over(world, 1), ranks); }

  const std::string beyond = std::to_string(ranks);
  int in[16]{}, out[16]{}, number = 0;
  MPI_Status status{};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

TEST_F(InvalidArguments, Counts) {
  EXPECT_REFUSED(MPI_ERR_COUNT, "-17", MPI_Send, in, -17, MPI_INT, 0, 0, world);
  EXPECT_REFUSED(MPI_ERR_COUNT, "-17", MPI_Irecv, out, -17, MPI_INT, 0, 0, world, &request);
  EXPECT_REFUSED(MPI_ERR_COUNT, "-5000000000", MPI_Send_c, in, -5'000'000'000, MPI_INT, 0, 0, world);
  EXPECT_REFUSED(MPI_ERR_COUNT, "-17", MPI_Bcast, in, -17, MPI_INT, 0, world);
  EXPECT_REFUSED(MPI_ERR_COUNT, "-17", MPI_Allgatherv, in, 0, MPI_INT, out, Ints(ranks, -17).data(), in, MPI_INT,
                 world);
  EXPECT_REFUSED(MPI_ERR_COUNT, "-17", MPI_Type_vector, -17, 1, 1, MPI_INT, &type);
}

TEST_F(InvalidArguments, AnExchangeOverItsOwnInput) {
  EXPECT_REFUSED(MPI_ERR_BUFFER, "MPI_IN_PLACE", MPI_Alltoall, in, 1, MPI_INT, in, 1, MPI_INT, world);
}

TEST_F(InvalidArguments, Ranks) {
  EXPECT_REFUSED(MPI_ERR_RANK, beyond, MPI_Send, in, 1, MPI_INT, ranks, 0, world);
  EXPECT_REFUSED(MPI_ERR_RANK, "", MPI_Isend, in, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, &request);
  EXPECT_REFUSED(MPI_ERR_RANK, "-77", MPI_Recv, out, 1, MPI_INT, -77, 0, world, &status);
  EXPECT_REFUSED(MPI_ERR_RANK, "4321", MPI_Iprobe, 4321, 0, world, &number, &status);
  EXPECT_REFUSED(MPI_ERR_RANK, "4321", MPI_Sendrecv, in, 1, MPI_INT, rank, 0, out, 1, MPI_INT, 4321, 0, world, &status);
  EXPECT_FALSE(message_waits(0));
  const Group all(MPI_Comm_group, world);
  EXPECT_REFUSED(MPI_ERR_RANK, "4321", MPI_Group_incl, all, 1, Ints{4321}.data(), &group);
}

TEST_F(InvalidArguments, Tags) {
  EXPECT_REFUSED(MPI_ERR_TAG, "-77", MPI_Send, in, 1, MPI_INT, 0, -77, world);
  EXPECT_REFUSED(MPI_ERR_TAG, "", MPI_Ssend_init, in, 1, MPI_INT, 0, MPI_ANY_TAG, world, &request);
  EXPECT_REFUSED(MPI_ERR_TAG, "-77", MPI_Recv, out, 1, MPI_INT, 0, -77, world, &status);
}

TEST_F(InvalidArguments, Roots) {
  EXPECT_REFUSED(MPI_ERR_ROOT, beyond, MPI_Bcast, in, 1, MPI_INT, ranks, world);
  EXPECT_REFUSED(MPI_ERR_ROOT, "-77", MPI_Ireduce, in, out, 1, MPI_INT, MPI_SUM, -77, world, &request);
  EXPECT_REFUSED(MPI_ERR_ROOT, "", MPI_Gather, in, 1, MPI_INT, out, 1, MPI_INT, MPI_ROOT, world);
}

TEST_F(InvalidArguments, Buffers) {
  EXPECT_REFUSED(MPI_ERR_BUFFER, "", MPI_Send, nullptr, 1, MPI_INT, 0, 0, world);
  EXPECT_REFUSED(MPI_ERR_BUFFER, "", MPI_Recv, nullptr, 1, MPI_INT, 0, 0, world, &status);
  EXPECT_REFUSED(MPI_ERR_BUFFER, "", MPI_Allreduce, in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world);
}

TEST_F(InvalidArguments, ABufferedSendWithoutRoom) {
  const Ints message = blank(large_count);
  EXPECT_REFUSED(MPI_ERR_BUFFER, "", MPI_Bsend, message.data(), large_count, MPI_INT, right, 0, world);
  char storage[MPI_BSEND_OVERHEAD + 64];
  MPI_Buffer_attach(storage, sizeof storage);
  EXPECT_REFUSED(MPI_ERR_BUFFER, "", MPI_Bsend, message.data(), large_count, MPI_INT, right, 0, world);
  void* address;
  MPI_Buffer_detach(&address, &number);
}

TEST_F(InvalidArguments, NullPointers) {
  EXPECT_REFUSED(MPI_ERR_ARG, "", MPI_Comm_rank, world, nullptr);
  EXPECT_REFUSED(MPI_ERR_ARG, "", MPI_Comm_dup, world, nullptr);
  EXPECT_REFUSED(MPI_ERR_ARG, "", MPI_Isend, in, 1, MPI_INT, rank, 0, world, nullptr);
  EXPECT_FALSE(message_waits(0));
  EXPECT_REFUSED(MPI_ERR_ARG, "", MPI_Test, &request, nullptr, &status);
  EXPECT_REFUSED(MPI_ERR_ARG, "", MPI_Type_indexed, 2, nullptr, in, MPI_INT, &type);
  EXPECT_REFUSED(MPI_ERR_ARG, "", MPI_Comm_set_name, world, nullptr);
}

TEST_F(InvalidArguments, NullHandles) {
  EXPECT_REFUSED(MPI_ERR_COMM, "", MPI_Send, in, 1, MPI_INT, 0, 0, MPI_COMM_NULL);
  EXPECT_REFUSED(MPI_ERR_TYPE, "", MPI_Send, in, 1, MPI_DATATYPE_NULL, 0, 0, world);
  EXPECT_REFUSED(MPI_ERR_OP, "", MPI_Allreduce, in, out, 1, MPI_INT, MPI_OP_NULL, world);
  EXPECT_REFUSED(MPI_ERR_GROUP, "", MPI_Group_size, MPI_GROUP_NULL, &number);
  EXPECT_REFUSED(MPI_ERR_REQUEST, "", MPI_Start, &request);
  EXPECT_REFUSED(MPI_ERR_REQUEST, "", MPI_Request_free, &request);
}

TEST_F(InvalidArguments, FreedHandles) {
  comm = stale(Comm(MPI_Comm_dup, world));
  EXPECT_REFUSED(MPI_ERR_COMM, "", MPI_Comm_size, comm, &number);
  type = stale(Type(MPI_Type_contiguous, 2, MPI_INT));
  EXPECT_REFUSED(MPI_ERR_TYPE, "", MPI_Send, in, 1, type, 0, 0, world);
  group = stale(Group(MPI_Group_incl, Group(MPI_Comm_group, world), 1, in));
  EXPECT_REFUSED(MPI_ERR_GROUP, "", MPI_Group_size, group, &number);
  const MPI_Info info = stale(Info(MPI_Info_create));
  EXPECT_REFUSED(MPI_ERR_INFO, "", MPI_Info_get_nkeys, info, &number);
}

TEST_F(InvalidArguments, GarbageHandles) {
  EXPECT_REFUSED(MPI_ERR_COMM, "", MPI_Barrier, garbage<MPI_Comm>());
  EXPECT_REFUSED(MPI_ERR_TYPE, "", MPI_Send, in, 1, garbage<MPI_Datatype>(), 0, 0, world);
  EXPECT_REFUSED(MPI_ERR_OP, "", MPI_Allreduce, in, out, 1, MPI_INT, garbage<MPI_Op>(), world);
  EXPECT_REFUSED(MPI_ERR_GROUP, "", MPI_Group_rank, garbage<MPI_Group>(), &number);
  EXPECT_REFUSED(MPI_ERR_ERRHANDLER, "", MPI_Comm_set_errhandler, world, garbage<MPI_Errhandler>());
  request = garbage<MPI_Request>();
  EXPECT_REFUSED(MPI_ERR_REQUEST, "", MPI_Wait, &request, &status);
}

TEST_F(InvalidArguments, HandlesOfAnotherKind) {
  const Type pair(MPI_Type_contiguous, 2, MPI_INT);
  for (MPI_Datatype mistaken : Types{MPI_INT, pair}) {
    std::memcpy(&comm, &mistaken, sizeof comm);
    EXPECT_REFUSED(MPI_ERR_COMM, "", MPI_Comm_size, comm, &number);
  }
}

TEST_F(InvalidArguments, FreeingWhatIsPredefined) {
  comm = world;
  EXPECT_REFUSED(MPI_ERR_COMM, "", MPI_Comm_free, &comm);
  type = MPI_INT;
  EXPECT_REFUSED(MPI_ERR_TYPE, "", MPI_Type_free, &type);
  MPI_Op op = MPI_SUM;
  EXPECT_REFUSED(MPI_ERR_OP, "", MPI_Op_free, &op);
}

TEST_F(InvalidArguments, AnUncommittedType) {
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  EXPECT_REFUSED(MPI_ERR_TYPE, "commit", MPI_Send, in, 1, type, 0, 0, world);
  EXPECT_REFUSED(MPI_ERR_TYPE, "commit", MPI_Bcast, in, 1, type, 0, world);
  MPI_Type_free(&type);
}

TEST_F(InvalidArguments, AnOperationThatDoesNotFitItsType) {
  EXPECT_REFUSED(MPI_ERR_OP, "MPI_BAND", MPI_Allreduce, in, out, 1, MPI_DOUBLE, MPI_BAND, world);
  EXPECT_REFUSED(MPI_ERR_OP, "MPI_MAXLOC", MPI_Scan, in, out, 1, MPI_INT, MPI_MAXLOC, world);
  EXPECT_REFUSED(MPI_ERR_OP, "MPI_MIN", MPI_Reduce_local, in, out, 1, MPI_C_DOUBLE_COMPLEX, MPI_MIN);
  EXPECT_REFUSED(MPI_ERR_OP, "", MPI_Allreduce, in, out, 1, MPI_INT, MPI_REPLACE, world);
}

TEST_F(InvalidArguments, StartingAnActiveRequest) {
  MPI_Recv_init(out, 1, MPI_INT, left, 0, world, &request);
  MPI_Start(&request);
  EXPECT_REFUSED(MPI_ERR_REQUEST, "", MPI_Start, &request);
  send_pattern(0, 1, right, 0);
  wait_for(request);
  MPI_Request_free(&request);
}

TEST_F(InvalidArguments, Topologies) {
  const int too_many = ranks + 1;
  EXPECT_REFUSED(MPI_ERR_TOPOLOGY, "", MPI_Cart_coords, world, 0, 1, out);
  EXPECT_REFUSED(MPI_ERR_TOPOLOGY, "", MPI_Neighbor_allgather, in, 1, MPI_INT, out, 1, MPI_INT, world);
  EXPECT_REFUSED(MPI_ERR_DIMS, "77", MPI_Dims_create, 77, 2, Ints{5, 0}.data());
  EXPECT_NE(MPI_Cart_create(world, 1, &too_many, in, 0, &comm), MPI_SUCCESS);
  EXPECT_REFUSED(MPI_ERR_COMM, "", MPI_Comm_remote_size, world, &number);
}

TEST_F(InvalidArguments, ASubarrayOutsideItsArray) {
  const int size = 40, subsize = 41, start = 0;
  EXPECT_REFUSED(MPI_ERR_ARG, "41", MPI_Type_create_subarray, 1, &size, &subsize, &start, MPI_ORDER_C, MPI_INT, &type);
}

TEST_F(InvalidArguments, PackingPastTheEndWritesNothingThere) {
  const Ints values = pattern(0, 4);
  EXPECT_NE(MPI_Pack(values.data(), 4, MPI_INT, out, 3 * sizeof(int), &number, world), MPI_SUCCESS);
  EXPECT_EQ(out[3], 0);
}

TEST_F(InvalidArguments, ATruncatedMessageStaysInItsBufferAndSparesTheNext) {
  for (int sent : {9, 2000, large_count})
    for (int room : {0, 1, sent - 1}) {
      const Ints message = pattern(rank, sent);
      Requests sends{post(MPI_Isend, message.data(), sent, MPI_INT, right, 0, world),
                     post(MPI_Isend, message.data(), sent, MPI_INT, right, 0, world)};
      Ints buffer = blank(sent);
      EXPECT_REFUSED(MPI_ERR_TRUNCATE, std::to_string(sent * sizeof(int)), MPI_Recv, buffer.data(), room, MPI_INT, left,
                     0, world, &status);
      EXPECT_EQ(status.MPI_SOURCE, left);
      EXPECT_INTS(slice(buffer, room, sent - room), blank(sent - room));
      EXPECT_INTS(receive_ints(sent, left, 0), pattern(left, sent));
      wait_for_all(sends);
    }
}

TEST_F(InvalidArguments, WaitallSaysSuccessInEachStatusAndWaitDoesNot) {
  for (const bool is_plain : {true, false}) {
    Requests requests{post(MPI_Irecv, &out[0], 2, MPI_INT, left, 0, world),
                      is_plain ? MPI_REQUEST_NULL : post(MPI_Ibarrier, world)};
    MPI_Request last = post(MPI_Irecv, &out[2], 2, MPI_INT, left, 1, world);
    for (int tag : {0, 1}) send_pattern(0, 2, right, tag);
    MPI_Status statuses[3];
    for (MPI_Status& status : statuses) status.MPI_ERROR = untouched;
    MPI_Waitall(2, requests.data(), statuses);
    MPI_Wait(&last, &statuses[2]);
    EXPECT_EQ((Ints{statuses[0].MPI_ERROR, statuses[1].MPI_ERROR, statuses[2].MPI_ERROR}),
              (Ints{MPI_SUCCESS, MPI_SUCCESS, untouched}));
  }
}

TEST_F(InvalidArguments, WaitallReportsEachFailureInItsStatus) {
  Requests receives{post(MPI_Irecv, &out[0], 2, MPI_INT, left, 0, world),
                    post(MPI_Irecv, &out[2], 1, MPI_INT, left, 1, world)};
  for (int tag : {0, 1}) send_pattern(0, 2, right, tag);
  MPI_Status statuses[2];
  statuses[0].MPI_ERROR = MPI_ERR_UNKNOWN;
  EXPECT_CLASS(MPI_Waitall(2, receives.data(), statuses), MPI_ERR_IN_STATUS);
  EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  EXPECT_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
}

TEST(GivenHandler, TakesEvenTheErrorOfANullResult) {
  const Group self(MPI_Comm_group, MPI_COMM_SELF);
  EXPECT_CLASS(MPI_Comm_create_from_group(self, "self", MPI_INFO_NULL, MPI_ERRORS_RETURN, nullptr), MPI_ERR_ARG);
  EXPECT_CLASS(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, nullptr), MPI_ERR_ARG);
}

}  // namespace
}  // namespace weft::test
