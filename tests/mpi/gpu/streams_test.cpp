// MPICH's calls that take their places on a GPU's stream.
#include "support/gpu.hpp"
#include "support/harness.hpp"

namespace weft::test {
namespace {

class Streams : public ErrorsReturn, public testing::WithParamInterface<bool> {
 protected:
  Streams() {
    const Info info(MPI_Info_create);
    MPI_Info_set(info, "type", vendor() == Vendor::cuda ? "cudaStream_t" : "hipStream_t");
    MPIX_Info_set_hex(info, "value", &stream, sizeof(void*));
    MPIX_Stream handle = MPIX_STREAM_NULL;
    EXPECT_EQ(MPIX_Stream_create(info, &handle), MPI_SUCCESS);
    MPIX_Stream_comm_create(world, handle, &comm);
    MPIX_Stream_free(&handle);
    EXPECT_EQ(handle, MPIX_STREAM_NULL);
  }
  ~Streams() override { MPI_Comm_free(&comm); }

  const Memory starts_the_gpu{Kind::device, 1};
  void* const stream = GetParam() ? gpu::make_stream() : nullptr;
  MPI_Comm comm = MPI_COMM_NULL;
};

// The data goes round the ring and back to its start, and no rank waits until the end.
TEST_P(Streams, CallsKeepTheirOrderAmongCopiesAndReturnAtOnce) {
  constexpr int count = 50'000, bytes = count * sizeof(int);
  const Memory first(Kind::device, pattern(rank, count)), sent(Kind::device, blank(count)),
      received(Kind::device, blank(count));
  const Memory sum(Kind::device, blank(count)), flag(Kind::pinned, Ints{untouched});
  std::vector<MPI_Status> statuses(2);
  gpu::start_copy(flag.at(), first.at(), sizeof(int), stream);
  gpu::start_copy(sent.at(), first.at(), bytes, stream);
  for (int hop = 0; hop < ranks; ++hop) {
    Requests requests{post(MPIX_Irecv_enqueue, received.at(), count, MPI_INT, left, hop, comm),
                      post(MPIX_Isend_enqueue, sent.at(), count, MPI_INT, right, hop, comm)};
    MPIX_Waitall_enqueue(2, requests.data(), statuses.data());
    EXPECT_EQ(requests[0], MPI_REQUEST_NULL);
    gpu::start_copy(sent.at(), received.at(), bytes, stream);
  }
  MPIX_Allreduce_enqueue(sent.at(), sum.at(), count, MPI_INT, MPI_BXOR, comm);
  EXPECT_TRUE(!gpu::is_double() || *flag.at<int>() == untouched) << "a call has waited for the stream";
  gpu::wait(stream);
  EXPECT_INTS(received.contents(), pattern(rank, count));
  EXPECT_EQ(std::pair(statuses[0].MPI_SOURCE, statuses[0].MPI_TAG), std::pair(left, ranks - 1));
  Ints expected = pattern(rank, count);
  MPI_Allreduce(MPI_IN_PLACE, expected.data(), count, MPI_INT, MPI_BXOR, world);
  EXPECT_INTS(sum.contents(), expected);
}

TEST_P(Streams, AShortMessageLeavesTheRestOfAScatteredBuffer) {
  const Ints sent{10 + rank, 20 + rank};
  const Memory received(Kind::device, blank(6));
  MPI_Status status;
  MPI_Request request =
      post(MPIX_Irecv_enqueue, received.at(), 1, Type(MPI_Type_vector, 3, 1, 2, MPI_INT), MPI_ANY_SOURCE, 0, comm);
  MPIX_Send_enqueue(sent.data(), 2, MPI_INT, right, 0, comm);
  MPIX_Wait_enqueue(&request, &status);
  MPIX_Send_enqueue(received.at(), 1, MPI_INT, rank, 1, comm);
  MPIX_Recv_enqueue(received.at<int>(5), 1, MPI_INT, rank, 1, comm, MPI_STATUS_IGNORE);
  gpu::wait(stream);
  EXPECT_INTS(received.contents(), (Ints{10 + left, untouched, 20 + left, untouched, untouched, 10 + left}));
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_INT), 2);
}

TEST_P(Streams, AReceiveFromNobodyLeavesLaterWritesAlone) {
  const Memory halo(Kind::device, blank(1)), boundary(Kind::device, Ints{7});
  MPI_Request request = post(MPIX_Irecv_enqueue, halo.at(), 1, MPI_INT, MPI_PROC_NULL, 0, comm);
  gpu::start_copy(halo.at(), boundary.at(), sizeof(int), stream);
  MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE);
  gpu::wait(stream);
  EXPECT_INTS(halo.contents(), Ints{7});
}

TEST_P(Streams, CollectivesOfTheStreamAndOfTheHostHaveNoOrder) {
  const Memory sum(Kind::device, Ints{1});
  MPIX_Allreduce_enqueue(MPI_IN_PLACE, sum.at(), 1, MPI_INT, MPI_SUM, comm);
  EXPECT_EQ(sum_over(comm, 2), 2 * ranks);
  MPIX_Allreduce_enqueue(MPI_IN_PLACE, sum.at(), 1, MPI_INT, MPI_SUM, comm);
  gpu::wait(stream);
  EXPECT_INTS(sum.contents(), Ints{ranks * ranks});
}

// On the default stream, the send waits for the receive before it, which needs the same lane.
TEST_P(Streams, AnOrdinarySendMayFollowAnEnqueuedReceive) {
  for (const int count : {1, 50'000}) {
    const Memory first(Kind::device, blank(1)), sent(Kind::device, pattern(rank, count));
    Ints received = blank(count);
    Requests requests{post(MPI_Isend, &rank, 1, MPI_INT, right, 0, comm),
                      post(MPI_Irecv, received.data(), count, MPI_INT, left, 1, comm)};
    MPIX_Recv_enqueue(first.at(), 1, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
    MPI_Send(sent.at(), count, MPI_INT, right, 1, comm);
    wait_for_all(requests);
    gpu::wait(stream);
    EXPECT_INTS(first.contents(), Ints{left});
    EXPECT_INTS(received, pattern(left, count));
  }
}

TEST_P(Streams, MistakesAreErrorsOfTheCall) {
  MPIX_Stream handle = 17;
  EXPECT_CLASS(MPIX_Send_enqueue(&rank, 1, MPI_INT, right, 0, world), MPI_ERR_COMM);
  EXPECT_CLASS(MPIX_Send_enqueue(&rank, 1, MPI_INT, ranks, 0, comm), MPI_ERR_RANK);
  EXPECT_CLASS(MPIX_Stream_free(&handle), MPI_ERR_ARG);
  const Info info(MPI_Info_create);
  MPI_Info_set(info, "type", "hipStream_t");
  EXPECT_CLASS(MPIX_Stream_create(info, &handle), MPI_ERR_INFO_VALUE);
  MPI_Request plain = post(MPI_Ibarrier, comm);
  EXPECT_CLASS(MPIX_Wait_enqueue(&plain, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
  MPI_Wait(&plain, MPI_STATUS_IGNORE);
}

INSTANTIATE_TEST_SUITE_P(, Streams, testing::Bool(),
                         [](const auto& each) { return each.param ? "OwnStream" : "DefaultStream"; });

}  // namespace
}  // namespace weft::test
