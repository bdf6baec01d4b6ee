// What the property tests do not reach: the bits of reductions, the ways that bytes take, and a GPU's life.
#include <algorithm>
#include <cmath>
#include <deque>
#include <thread>

#include "support/harness.hpp"
#include "support/random_type.hpp"

namespace weft::test {
namespace {

// A double that has been told to misbehave, or a setting, may rule out the direct ways.
bool takes_direct_ways() {
  return gpu::is_double() && !std::getenv("GPU_DOUBLE_FAULT") && !std::getenv("WEFT_SHM") &&
         !std::getenv("WEFT_GPU_IPC");
}

void pass_on(const void* from, void* to, int count, MPI_Datatype type = MPI_INT) {
  MPI_Sendrecv(from, count, type, right, 0, to, count, type, left, 0, world, MPI_STATUS_IGNORE);
}

void check_ring(Kind sent_kind, Kind received_kind, int count, int seed = 0) {
  const Memory sent(sent_kind, pattern(seed + rank, count)), received(received_kind, blank(count));
  pass_on(sent.at(), received.at(), count);
  EXPECT_INTS(received.contents(), pattern(seed + left, count));
}

TEST(Gpus, AreAnnounced) {
  const bool is_cuda = vendor() == Vendor::cuda;
  const Memory loads_the_library(Kind::device, 1);
  EXPECT_EQ(ask(MPIX_GPU_query_support, is_cuda ? MPIX_GPU_SUPPORT_CUDA : MPIX_GPU_SUPPORT_HIP), 1);
  EXPECT_EQ(is_cuda ? MPIX_Query_cuda_support() : MPIX_Query_hip_support() & MPIX_Query_rocm_support(), 1);
  EXPECT_EQ(MPIX_Query_ze_support(), 0);
  EXPECT_EQ(info_value(Info(MPI_Comm_get_info, world), "mpi_memory_alloc_kinds"),
            is_cuda ? "mpi,system,cuda" : "mpi,system,rocm");
}

TEST(Gpus, MessagesPassBetweenAllKindsOfMemory) {
  for (const Kind from : {Kind::host, Kind::device, Kind::managed, Kind::pinned, Kind::pooled})
    for (const Kind to : {Kind::host, Kind::device, Kind::managed})
      for (const int count : {0, small_count, 5000, large_count}) check_ring(from, to, count);
}

TEST(Gpus, LargeMessagesStayOffTheHost) {
  if (!takes_direct_ways()) GTEST_SKIP();
  const Type halo(MPI_Type_vector, 300, 64, 128, MPI_INT);
  const Memory sent(Kind::device, pattern(rank, large_count)), received(Kind::device, blank(large_count));
  const long before = gpu::count_of("host bytes"), opens = gpu::count_of("opens");
  const long waits = gpu::count_of("waits for all streams");
  for (int round = 0; round < 3; ++round) pass_on(sent.at(), received.at(), large_count);
  EXPECT_EQ(gpu::count_of("waits for all streams"), waits);
  EXPECT_LE(gpu::count_of("opens"), opens + 1);
  const long calls = gpu::count_of("copies") + gpu::count_of("kernels");
  pass_on(sent.at(), received.at(), 1, halo);
  EXPECT_LE(gpu::count_of("copies") + gpu::count_of("kernels"), calls + 2);
  MPI_Bcast(received.at(), large_count, MPI_INT, 0, world);
  MPI_Allreduce(sent.at(), received.at(), large_count, MPI_INT, MPI_SUM, world);
  EXPECT_EQ(gpu::count_of("host bytes"), before);
}

TEST(Gpus, ACardMovesTheBytesWithNoCopyOrOne) {
  if (!std::getenv("TEST_WAY")) GTEST_SKIP();
  constexpr long count = 300'000, bytes = count * sizeof(int);
  const bool is_direct = std::getenv("TEST_WAY") == std::string_view("direct");
  const Memory sent(Kind::device, pattern(rank, count)), received(Kind::device, blank(count));
  const Win window(MPI_Win_create, received.at(), bytes, 1, MPI_INFO_NULL, world);
  const auto put = [&] {
    MPI_Win_fence(0, window);
    MPI_Put(sent.at(), count, MPI_INT, right, 0, count, MPI_INT, window);
    MPI_Win_fence(0, window);
  };
  const auto send = [&] { pass_on(sent.at(), received.at(), count); };
  for (const auto& move : std::initializer_list<std::function<void()>>{send, put}) {
    received.assign(blank(count));
    MPI_Barrier(world);
    const long copied = gpu::count_of("host bytes"), moved = gpu::count_of("card bytes"),
               waits = gpu::count_of("cuEventSynchronize");
    MPI_Barrier(world);
    move();
    EXPECT_EQ(gpu::count_of("host bytes") - copied, is_direct ? 0 : 2 * bytes);
    // The shim's odd limit on a message leaves a few bytes of each chunk to a bounce buffer.
    EXPECT_NEAR(gpu::count_of("card bytes") - moved, 2 * bytes, 16);
    EXPECT_EQ(gpu::count_of("cuEventSynchronize"), waits);
    EXPECT_INTS(received.contents(), pattern(left, count));
  }
  // Each chunk of the pool is registered once, when its turn comes. How many there are depends on the timing.
  for (int round = 0; round < 40 && !is_direct; ++round) send();
  const long registered = gpu::count_of("registrations");
  for (int round = 0; round < 10; ++round) send();
  EXPECT_LE(gpu::count_of("registrations") - registered, is_direct ? 0 : 6);
}

TEST(Gpus, LaterWorkOnTheDefaultStreamHoldsUpNoMessage) {
  if (!gpu::is_double() || ranks == 1) GTEST_SKIP();
  const Memory sent(Kind::device, pattern(rank, large_count)), received(Kind::device, blank(large_count));
  const Memory flag(Kind::pinned, Ints{0}), one(Kind::device, Ints{1});
  Requests requests{post(MPI_Irecv, received.at(), large_count, MPI_INT, left, 0, world),
                    post(MPI_Isend, sent.at(), large_count, MPI_INT, right, 0, world)};
  gpu::start_copy(flag.at(), one.at(), sizeof(int));
  wait_for_all(requests);
  EXPECT_EQ(*flag.at<int>(), 0);
  EXPECT_INTS(received.contents(), pattern(left, large_count));
}

TEST(Gpus, ManySmallReceivesPinLittle) {
  if (!gpu::is_double()) GTEST_SKIP();
  constexpr int count = 500;
  const char* const pinning = vendor() == Vendor::cuda ? "cuMemHostAlloc" : "hipHostMalloc";
  const Ints sent = pattern(rank, count);
  const Memory received(Kind::device, blank(count));
  Requests requests;
  for (const int& value : sent) requests.push_back(post(MPI_Isend, &value, 1, MPI_INT, right, 0, world));
  MPI_Barrier(world);
  const long before = gpu::count_of(pinning);
  for (int i = 0; i < count; ++i) requests.push_back(post(MPI_Irecv, received.at<int>(i), 1, MPI_INT, left, 0, world));
  wait_for_all(requests);
  EXPECT_GT(gpu::count_of(pinning), 0);
  EXPECT_LE(gpu::count_of(pinning) - before, 64);
  EXPECT_INTS(received.contents(), pattern(left, count));
}

TEST(Gpus, TheProgramsPendingErrorStays) {
  if (vendor() != Vendor::hip) GTEST_SKIP();
  const Memory sent(Kind::pooled, pattern(rank, large_count)), received(Kind::device, blank(large_count));
  const int error = reinterpret_cast<int (*)(int)>(gpu::symbol("hipSetDevice"))(1000);
  pass_on(sent.at(), received.at(), large_count);
  EXPECT_EQ(reinterpret_cast<int (*)()>(gpu::symbol("hipGetLastError"))(), error);
  EXPECT_NE(error, 0);
  EXPECT_INTS(received.contents(), pattern(left, large_count));
}

// It must end the job with the GPU's error, and not with a crash.
TEST(Gpus, DISABLED_DeviceMemoryIsNotTouchedAfterAFault) {
  const Memory sent(Kind::device, Ints{1});
  int received = 0;
  reinterpret_cast<void (*)()>(gpu::symbol("gpu_double_fault"))();
  pass_on(sent.at(), &received, 1);
  FAIL();
}

TEST(Gpus, APeersFreedMemoryIsLetGoWithoutAnotherCall) {
  if (!takes_direct_ways() || ranks == 1) GTEST_SKIP();
  std::optional<Memory> sent(std::in_place, Kind::device, pattern(rank, large_count));
  const Memory received(Kind::device, blank(large_count));
  pass_on(sent->at(), received.at(), large_count);
  const long mappings = gpu::count_of("mappings");
  MPI_Barrier(world);
  sent.reset();
  for (int waits = 0; waits < 1000 && gpu::count_of("mappings") >= mappings; ++waits) sleep_milliseconds(20);
  EXPECT_LT(gpu::count_of("mappings"), mappings);
}

TEST(Gpus, EverySendModeWorks) {
  for (const int count : small_and_large) {
    const Memory sent(Kind::device, pattern(rank, count)), received(Kind::device, blank(count));
    const auto check = [&](const char* mode) {
      EXPECT_TRUE(received.contents() == pattern(left, count)) << mode << " of " << count;
      received.assign(blank(count));
    };
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(sent.at(), count, MPI_INT, right, 0, world);
    MPI_Message message;
    MPI_Mprobe(left, 0, world, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(received.at(), count, MPI_INT, &message, MPI_STATUS_IGNORE);
    void* attached = nullptr;
    ask(MPI_Buffer_detach, &attached);
    check("buffered");

    Requests requests{post(MPI_Recv_init, received.at(), count, MPI_INT, left, 0, world),
                      post(MPI_Ssend_init, sent.at(), count, MPI_INT, right, 0, world),
                      post(MPI_Precv_init, received.at(), count, 1, MPI_INT, left, 1, world, MPI_INFO_NULL),
                      post(MPI_Psend_init, sent.at(), count, 1, MPI_INT, right, 1, world, MPI_INFO_NULL)};
    MPI_Startall(2, &requests[0]);
    wait_for_all(requests);
    check("persistent");
    MPI_Startall(2, &requests[2]);
    MPI_Pready_range(count / 2, count - 1, requests[3]);
    MPI_Pready_range(0, count / 2 - 1, requests[3]);
    wait_for_all(requests);
    check("partitioned");
    for (MPI_Request& request : requests) MPI_Request_free(&request);

    received.assign(pattern(rank, count));
    MPI_Sendrecv_replace(received.at(), count, MPI_INT, right, 0, left, 0, world, MPI_STATUS_IGNORE);
    check("in place");
  }
}

TEST(Gpus, WorkOnTheDefaultStreamComesFirst) {
  const Memory source(Kind::device, pattern(rank, large_count)), sent(Kind::device, blank(large_count));
  const Memory received(Kind::device, blank(large_count));
  gpu::start_copy(sent.at(), source.at(), large_count * sizeof(int));
  pass_on(sent.at(), received.at(), large_count);
  EXPECT_INTS(received.contents(), pattern(left, large_count));
}

// Random bytes hold NaNs, infinities and subnormal numbers too.
TEST(Gpus, ReductionsGiveTheBitsOfTheHost) {
  const std::vector<MPI_Op> real_ops{MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
  std::vector<MPI_Op> integer_ops{MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  integer_ops.insert(integer_ops.end(), real_ops.begin(), real_ops.end());
  const std::pair<Types, std::vector<MPI_Op>> families[]{
      {{MPI_INT8_T, MPI_UINT8_T, MPI_SHORT, MPI_UINT16_T, MPI_INT, MPI_UNSIGNED, MPI_LONG, MPI_UINT64_T}, integer_ops},
      {{MPI_FLOAT, MPI_DOUBLE, MPI_REAL2}, real_ops},
      {{MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX}, {MPI_SUM, MPI_PROD}},
      {{MPI_2INT, MPI_DOUBLE_INT}, {MPI_MAXLOC, MPI_MINLOC}}};
  constexpr int count = 1001;
  Random random{rank};
  for (const auto& [types, ops] : families)
    for (const MPI_Datatype type : types)
      for (std::size_t op = 0; op < ops.size(); ++op) {
        Bytes in = random.bytes(16 * count), expected = random.bytes(16 * count);
        std::fill_n(in.begin(), 64, 0);
        const Memory left_operand(Kind::device, in), result(Kind::device, expected);
        MPI_Reduce_local(in.data(), expected.data(), count, type, ops[op]);
        MPI_Reduce_local(left_operand.at(), result.at(), count, type, ops[op]);
        EXPECT_TRUE(result.contents<std::uint8_t>() == expected)
            << "operation " << op << " on " << ask(MPI_Type_size, type) << " bytes";
      }
}

TEST(Gpus, LargeCollectivesGiveTheBitsOfTheHost) {
  constexpr int count = 66'001;
  Random random{rank};
  std::vector<double> values(count * ranks);
  for (double& value : values) value = std::ldexp(random.between(-1000, 1000) / 7.0, random.between(-30, 30));
  const std::function<void(const void*, void*)> collectives[]{
      [](auto in, auto out) { MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, world); },
      [](auto in, auto out) { MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, ranks - 1, world); },
      [](auto in, auto out) { MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, world); },
      [](auto in, auto out) { MPI_Exscan(in, out, count, MPI_DOUBLE, MPI_SUM, world); },
      [](auto in, auto out) { MPI_Reduce_scatter_block(in, out, count, MPI_DOUBLE, MPI_SUM, world); },
      [](auto, auto out) { MPI_Allreduce(MPI_IN_PLACE, out, count, MPI_DOUBLE, MPI_MAX, world); },
      [](auto, auto out) { MPI_Bcast(out, count, MPI_DOUBLE, ranks - 1, world); },
      [](auto in, auto out) { MPI_Allgather(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, world); },
      [](auto in, auto out) { MPI_Alltoall(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, world); }};
  for (const auto& collective : collectives) {
    std::vector<double> expected = values;
    collective(values.data(), expected.data());
    for (const Kind kind : {Kind::device, rank == 0 ? Kind::host : Kind::device}) {
      const Memory in(kind, values), out(kind, values);
      collective(in.at(), out.at());
      EXPECT_TRUE(out.contents<double>() == expected) << "collective " << &collective - collectives;
    }
  }
}

TEST(Gpus, WindowsCountAtomically) {
  const Memory counter(Kind::device, Ints{0}), one(Kind::device, Ints{1}), before(Kind::device, Ints{untouched});
  const Win window(MPI_Win_create, counter.at(), sizeof(int), sizeof(int), MPI_INFO_NULL, world);
  int total = 0;
  MPI_Win_lock_all(0, window);
  for (int round = 0; round < 20; ++round) {
    MPI_Fetch_and_op(one.at(), before.at(), MPI_INT, 0, 0, MPI_SUM, window);
    MPI_Win_flush(0, window);
    total += before.contents()[0];
  }
  MPI_Win_unlock_all(window);
  EXPECT_EQ(sum_over(world, total), 20 * ranks * (20 * ranks - 1) / 2);
  EXPECT_INTS(counter.contents(), Ints{rank == 0 ? 20 * ranks : 0});
}

// A mapping that outlived its allocation would give old bytes, or hold on to the memory.
TEST(Gpus, FreedMemoryIsNeitherReadNorKept) {
  constexpr int rounds = 40, skipped = 1001, most = 20'000 * rounds;
  const Memory received(Kind::device, blank(most));
  std::vector kinds{Kind::device, Kind::pooled, Kind::managed};
  if (vendor() == Vendor::cuda) kinds.push_back(Kind::mapped);
  for (const Kind kind : kinds) {
    std::size_t free_at_first = 0;
    for (int round = 1; round <= rounds; ++round) {
      const int count = most / rounds * round;
      const Memory sent(kind, Ints(skipped + count, 100 * round + rank));
      pass_on(sent.at<int>(skipped), received.at(), count);
      EXPECT_INTS(slice(received.contents(), 0, count), sequence(100 * round + left, count, 0)) << "round " << round;
      MPI_Barrier(world);
      if (round == 1) free_at_first = gpu::free_bytes();
      MPI_Barrier(world);
    }
    // Were nothing given back, each rank would have taken 20 times `most`.
    EXPECT_GT(gpu::free_bytes() + 4 * ranks * most * sizeof(int), free_at_first);
    MPI_Barrier(world);
  }
}

TEST(Gpus, MappingsAreBounded) {
  std::deque<Memory> kept;
  const Memory received(Kind::device, blank(5000));
  for (int round = 0; round < 200; ++round) {
    pass_on(kept.emplace_back(Kind::device, pattern(round, 5000)).at(), received.at(), 5000);
    EXPECT_INTS(received.contents(), pattern(round, 5000));
  }
  EXPECT_LE(gpu::count_of("mappings"), 128);
  MPI_Barrier(world);
}

TEST(Gpus, MayBeChanged) {
  const Memory first(Kind::device, pattern(rank, large_count));
  gpu::use_device(rank + 1);
  {
    const Memory second(Kind::device, blank(large_count));
    // This thread has no current device of its own.
    std::thread([&] { pass_on(first.at(), second.at(), large_count); }).join();
    EXPECT_INTS(second.contents(), pattern(left, large_count));
  }
  gpu::use_device(rank);
}

TEST(Gpus, WorkAfterAReset) {
  for (int life = 0; life < 3; ++life) {
    check_ring(Kind::device, Kind::device, large_count, life);
    MPI_Barrier(world);
    gpu::reset_device();
  }
}

using GpuErrors = ErrorsReturn;

TEST_F(GpuErrors, ABufferMustLieInOneKindOfMemory) {
  const Memory on_device(Kind::device, Ints{1});
  const int on_host = 2;
  const Addresses places{ask<MPI_Aint>(MPI_Get_address, on_device.at()), ask<MPI_Aint>(MPI_Get_address, &on_host)};
  const Type both(MPI_Type_create_hindexed_block, 2, 1, places.data(), MPI_INT);
  EXPECT_CLASS(MPI_Send(MPI_BOTTOM, 1, both, right, 0, world), MPI_ERR_BUFFER);
  int answer = 0;
  EXPECT_CLASS(MPIX_GPU_query_support(17, &answer), MPI_ERR_ARG);
}

}  // namespace
}  // namespace weft::test
