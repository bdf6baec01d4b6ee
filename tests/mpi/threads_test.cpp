// MPI_THREAD_MULTIPLE, on one communicator and on several.
#include <thread>

#include "support/harness.hpp"

namespace weft::test {
namespace {

constexpr int threads = 4;

void in_each_thread(const std::function<void(int thread)>& work) {
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
}

std::vector<Comm> duplicate_for_each_thread(MPI_Comm parent) {
  std::vector<Comm> copies;
  while (copies.size() < threads) copies.emplace_back(MPI_Comm_dup, parent);
  return copies;
}

void exchange_on_ring(int thread, int tag, MPI_Comm comm) {
  for (int round = 0; round < 200; ++round) {
    const int count = round % 50 == 49 ? large_count : round, seed = 1000 * thread + round;
    const Ints message = pattern(seed + rank, count);
    const MPI_Request send = post(round % 3 ? MPI_Isend : MPI_Issend, message.data(), count, MPI_INT, right, tag, comm);
    EXPECT_INTS(receive_ints(count, round % 2 ? left : MPI_ANY_SOURCE, tag, comm), pattern(seed + left, count));
    wait_for(send);
  }
}

TEST(Threads, OnlyTheInitialisingOneIsMain) {
  ASSERT_EQ(ask(MPI_Query_thread), MPI_THREAD_MULTIPLE);
  EXPECT_TRUE(ask(MPI_Is_thread_main));
  in_each_thread([](int) { EXPECT_FALSE(ask(MPI_Is_thread_main)); });
}

TEST(Threads, ShareACommunicatorByTag) {
  in_each_thread([](int thread) { exchange_on_ring(thread, thread, world); });
}

TEST(Threads, ExchangeOnTheirOwnCommunicators) {
  const auto comms = duplicate_for_each_thread(world);
  in_each_thread([&](int thread) { exchange_on_ring(thread, 0, comms[thread]); });
}

TEST(Threads, RunCollectivesOnTheirOwnCommunicators) {
  const auto comms = duplicate_for_each_thread(world);
  in_each_thread([&](int thread) {
    for (int round = 0; round < 100; ++round) {
      const int count = round % 25 == 24 ? 100'000 : round + 1, seed = 1000 * thread + round;
      Ints values = pattern(seed + rank, count);
      if (round % 2)
        MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comms[thread]);
      else
        wait_for(post(MPI_Iallreduce, MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comms[thread]));
      EXPECT_INTS(values, sum_of_patterns(sequence(seed, ranks), count));
    }
  });
}

TEST(Threads, ASleepingReceiveIsWokenByAnotherThreadsSendToSelf) {
  for (int count : small_and_large)
    in_each_thread([=](int thread) {
      if (thread % 2) {
        sleep_milliseconds(20);
        MPI_Ssend(pattern(thread, count).data(), count, MPI_INT, rank, thread, world);
      } else {
        EXPECT_INTS(receive_ints(count, rank, thread + 1), pattern(thread + 1, count));
      }
    });
}

TEST(Threads, MatchedProbesGiveEachMessageToOneThread) {
  constexpr int per_thread = 300, total = threads * per_thread;
  const Ints values = sequence(0, total);
  Requests sends;
  for (int i = 0; i < total; ++i) sends.push_back(post(MPI_Isend, &values[i], 1, MPI_INT, right, i, world));
  Ints received = blank(total);
  in_each_thread([&](int) {
    for (int i = 0; i < per_thread; ++i) {
      MPI_Message message;
      const auto status = ask<MPI_Status>(MPI_Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &message);
      MPI_Mrecv(&received.at(status.MPI_TAG), 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
  });
  wait_for_all(sends);
  EXPECT_INTS(received, values);
}

TEST(Threads, OneWaitsForRequestsThatOthersStartedOnSeveralCommunicators) {
  const auto comms = duplicate_for_each_thread(world);
  const Ints message = pattern(rank, large_count);
  std::vector<Ints> received(threads, blank(large_count));
  Requests requests(2 * threads);
  in_each_thread([&](int thread) {
    requests[thread] = post(MPI_Irecv, received[thread].data(), large_count, MPI_INT, left, 0, comms[thread]);
    requests[threads + thread] = post(MPI_Isend, message.data(), large_count, MPI_INT, right, 0, comms[thread]);
  });
  wait_for_all(requests);
  for (const Ints& values : received) EXPECT_INTS(values, pattern(left, large_count));
}

TEST(Threads, CreateAndFreeObjectsAtOnce) {
  const Type shared(MPI_Type_contiguous, 2, MPI_INT);
  in_each_thread([&](int thread) {
    for (int round = 1; round <= 500; ++round) {
      const Type type(MPI_Type_vector, round, thread + 1, threads, shared);
      const Info info(MPI_Info_create);
      MPI_Info_set(info, "thread", std::to_string(thread).c_str());
      EXPECT_EQ(ask(MPI_Type_size, type), 8 * round * (thread + 1));
      EXPECT_EQ(info_value(info, "thread"), std::to_string(thread));
      EXPECT_EQ(members_of(MPI_COMM_SELF), Ints{rank});
    }
  });
}

TEST(Threads, IdupBackToBackWithoutCrossTalk) {
  const auto from_world = duplicate_for_each_thread(world), from_self = duplicate_for_each_thread(MPI_COMM_SELF);
  in_each_thread([&](int thread) {
    for (int round = 0; round < 1000; ++round) {
      MPI_Comm wide, narrow;
      Requests requests{post(MPI_Comm_idup, from_world[thread], &wide),
                        post(MPI_Comm_idup, from_self[thread], &narrow)};
      wait_for_all(requests);
      Ints around{thread, round, rank}, back = around;
      MPI_Sendrecv_replace(around.data(), 3, MPI_INT, right, 0, MPI_ANY_SOURCE, 0, wide, MPI_STATUS_IGNORE);
      MPI_Sendrecv_replace(back.data(), 3, MPI_INT, 0, 0, MPI_ANY_SOURCE, 0, narrow, MPI_STATUS_IGNORE);
      EXPECT_INTS(around, Ints{thread, round, left});
      EXPECT_INTS(back, Ints{thread, round, rank});
      MPI_Comm_free(&wide);
      MPI_Comm_free(&narrow);
    }
  });
}

}  // namespace
}  // namespace weft::test
