// Partitioned communication. Each rank sends to its right. Runs under MPI_THREAD_MULTIPLE.
#include <algorithm>
#include <random>
#include <thread>

#include "support/harness.hpp"

namespace weft::test {
namespace {

// A persistent request that frees itself.
struct RequestTraits : HandleTraits<MPI_Request, MPI_Request_free> {
  static Handle null() { return MPI_REQUEST_NULL; }
};
using Persistent = Owned<RequestTraits>;

Persistent sender(const Ints& data, int partitions, int tag = 0, int to = right, MPI_Comm comm = world) {
  return Persistent(MPI_Psend_init, data.data(), partitions, data.size() / partitions, MPI_INT, to, tag, comm,
                    MPI_INFO_NULL);
}

Persistent receiver(Ints& space, int partitions, int tag = 0, int from = left, MPI_Comm comm = world) {
  return Persistent(MPI_Precv_init, space.data(), partitions, space.size() / partitions, MPI_INT, from, tag, comm,
                    MPI_INFO_NULL);
}

void start(Requests requests) { MPI_Startall(requests.size(), requests.data()); }

void await(MPI_Request receive, int partition) {
  while (!ask(MPI_Parrived, receive, partition)) continue;
}

// `total` ints, with a gap after each element of `element` ints unless that is 0.
struct Shape {
  Shape(int total, int element) : total(total), element(element) {}

  Type type() const {
    const int length = std::max(element, 1);
    return Type(MPI_Type_create_resized, Type(MPI_Type_contiguous, length, MPI_INT), 0, (element + 1) * sizeof(int));
  }
  int elements() const { return total / std::max(element, 1); }
  int place_of(int index) const { return element ? index + index / element : index; }
  Ints spread(const Ints& values) const {
    Ints memory = blank(place_of(total) + 1);
    for (int i = 0; i < total; ++i) memory[place_of(i)] = values[i];
    return memory;
  }

  int total, element;
};

int random_divisor(int number, std::mt19937& random) {
  Ints divisors;
  for (int i = 1; i <= number; ++i)
    if (number % i == 0) divisors.push_back(i);
  return divisors[random() % divisors.size()];
}

using Partitioned = ErrorsReturn;

// A partition is written only just before it is ready, and read as soon as it has arrived.
TEST_F(Partitioned, AnyCountsTypesAndOrderOfReadiness) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int total = 60 * std::array{1, 7, 96, 1024}[seed % 4];
    const Shape out(total, random() % 4), in(total, random() % 6);
    const int theirs = random_divisor(out.elements(), random), ours = random_divisor(in.elements(), random);
    Ints data = out.spread(blank(total)), space = in.spread(blank(total)), order = sequence(0, theirs);
    const Persistent send(MPI_Psend_init, data.data(), theirs, out.elements() / theirs, out.type(), right, seed, world,
                          MPI_INFO_NULL);
    const Persistent receive(MPI_Precv_init, space.data(), ours, in.elements() / ours, in.type(), left, seed, world,
                             MPI_INFO_NULL);
    for (int round = 0; round < 3; ++round) {
      const Ints sent = pattern(rank + round, total), expected = pattern(left + round, total);
      if (round > 0) std::shuffle(order.begin(), order.end(), random);
      start({send, receive});
      for (int next = 0, count = 0; next < theirs; next += count) {
        count = round == 2 ? std::min<int>(theirs - next, random() % 2000) : 1;
        for (const int partition : slice(order, next, count))
          for (int i = partition * (total / theirs); i < (partition + 1) * (total / theirs); ++i)
            data[out.place_of(i)] = sent[i];
        round == 2 ? MPI_Pready_list(count, &order[next], send) : MPI_Pready(order[next], send);
      }
      int wrong = 0;
      for (int i = total - 1; i >= 0; --i) {
        if ((i + 1) % (total / ours) == 0) await(receive, i / (total / ours));
        wrong += space[in.place_of(i)] != expected[i];
      }
      EXPECT_EQ(wrong, 0);
      EXPECT_EQ(envelope_of(wait_for(receive)), (Ints{left, seed, total}));
      wait_for(send);
      EXPECT_INTS(space, in.spread(expected));
    }
  }
}

TEST_F(Partitioned, APartitionArrivesWithTheLastThatOverlapsIt) {
  for (const int count : {0, 6, 6 * large_count}) {
    const Ints data = pattern(rank, count);
    Ints space = blank(count);
    const Persistent send = sender(data, 3), receive = receiver(space, 2);
    EXPECT_TRUE(ask(MPI_Parrived, receive, 0)) << "it is not active";
    start({send, receive});
    MPI_Pready(2, send);
    MPI_Barrier(world);
    EXPECT_FALSE(ask(MPI_Parrived, receive, 1));
    MPI_Barrier(world);
    MPI_Pready(1, send);
    await(receive, 1);
    EXPECT_INTS(slice(space, count / 2, count / 2), slice(pattern(left, count), count / 2, count / 2));
    EXPECT_FALSE(ask(MPI_Parrived, receive, 0));
    MPI_Barrier(world);
    MPI_Pready_range(0, 0, send);
    wait_for(receive);
    wait_for(send);
    EXPECT_INTS(space, pattern(left, count));
  }
  EXPECT_TRUE(ask(MPI_Parrived, MPI_REQUEST_NULL, 0));
}

TEST_F(Partitioned, PairsFormInTheOrderOfInitAndApartFromOtherMessages) {
  const Ints first = pattern(rank, 4), second = pattern(rank + 50, 4);
  Ints first_space = blank(4), second_space = blank(4), plain = blank(4);
  const MPI_Request wildcard = post(MPI_Irecv, plain.data(), 4, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world);
  receiver(plain, 1);  // freed at once, but it still takes the first sender
  MPI_Barrier(world);
  const Persistent unused = sender(first, 1), send_first = sender(first, 2), send_second = sender(second, 4);
  const Persistent receive_first = receiver(first_space, 1), receive_second = receiver(second_space, 1);
  start({receive_second, send_second, send_first, receive_first});
  MPI_Pready_range(0, 3, send_second);
  MPI_Pready_range(0, 1, send_first);
  Requests all{send_first, send_second, receive_first, receive_second};
  wait_for_all(all);
  EXPECT_EQ(first_space, pattern(left, 4));
  EXPECT_EQ(second_space, pattern(left + 50, 4));
  send_pattern(99, 4, right, 0);
  wait_for(wildcard);
  EXPECT_EQ(plain, pattern(99, 4));
}

TEST_F(Partitioned, TheSenderMayBeRoundsAhead) {
  Ints data(8), space(8);
  {
    const Persistent send = sender(data, 8);
    for (int round = 0; round < 5; ++round) {
      overwrite(data, pattern(round, 8));
      start({send});
      for (const int partition : {6, 1, 4}) MPI_Pready(partition, send);
      message_waits(0);  // progress sends these three
      MPI_Pready_list(5, Ints{0, 2, 3, 7, 5}.data(), send);
      wait_for(send);
    }
  }
  const Persistent receive = receiver(space, 2);
  for (int round = 0; round < 5; ++round) {
    start({receive});
    wait_for(receive);
    EXPECT_EQ(space, pattern(round, 8));
  }
}

// More than a round of progress looks at.
TEST_F(Partitioned, ManyRequestsEndInAnyOrder) {
  constexpr int count = 300;
  std::vector<Ints> sent, received(count, blank(2));
  std::vector<Persistent> sends, receives;
  for (int i = 0; i < count; ++i) {
    sends.push_back(sender(sent.emplace_back(pattern(rank + i, 2)), 2));
    receives.push_back(receiver(received[i], 2));
    start({sends[i], receives[i]});
  }
  Ints order = sequence(0, count);
  std::shuffle(order.begin(), order.end(), std::mt19937(rank));
  for (const int partition : {1, 0}) {
    for (const int i : order) MPI_Pready(partition, sends[i]);
    for (const Persistent& receive : receives) await(receive, partition);
  }
  for (int i = 0; i < count; ++i) {
    wait_for(sends[i]);
    wait_for(receives[i]);
    EXPECT_INTS(received[i], pattern(left + i, 2));
  }
}

TEST_F(Partitioned, ThreadsMarkAndAwaitPartitionsWhileOneWaits) {
  constexpr int threads = 4, partitions = 20'000;
  const Comm comm(MPI_Comm_dup, world);
  Ints data(partitions), space(partitions);
  const Persistent send = sender(data, partitions, 0, right, comm), receive = receiver(space, threads, 0, left, comm);
  for (int round = 0; round < 3; ++round) {
    const Ints sent = pattern(rank + round, partitions), expected = pattern(left + round, partitions);
    start({send, receive});
    std::vector<std::jthread> workers(threads);
    for (int thread = 0; thread < threads; ++thread)
      workers[thread] = std::jthread([&, thread] {
        if (round == 0) sleep_milliseconds(20);
        for (int i = thread; i < partitions; i += threads) {
          data[i] = sent[i];
          MPI_Pready(i, send);
        }
        while (!ask(MPI_Parrived, receive, thread)) std::this_thread::yield();
        constexpr int share = partitions / threads;
        EXPECT_INTS(slice(space, thread * share, share), slice(expected, thread * share, share));
      });
    wait_for(send);
    workers.clear();
    wait_for(receive);
  }
}

TEST_F(Partitioned, AShortMessageLeavesTheRestAndALongOneIsTruncated) {
  for (const int count : {4, 4 * large_count})
    for (const int room : {2 * count, count / 2, 0}) {
      const Ints data = pattern(rank, count);
      Ints space = blank(room + 1), expected = blank(room + 1);
      overwrite(expected, slice(pattern(left, count), 0, std::min(count, room)));
      const Persistent send = sender(data, 4);
      const Persistent receive(MPI_Precv_init, space.data(), 2, room / 2, MPI_INT, left, 0, world, MPI_INFO_NULL);
      start({send, receive});
      for (const int partition : {3, 0, 2, 1}) MPI_Pready(partition, send);
      await(receive, 1);
      MPI_Request request = receive;
      MPI_Status status;
      EXPECT_CLASS(MPI_Wait(&request, &status), room < count ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
      wait_for(send);
      EXPECT_EQ(envelope_of(status), (Ints{left, 0, std::min(count, room)}));
      EXPECT_INTS(space, expected);
    }
}

TEST_F(Partitioned, NoPeerAndNoPartitions) {
  Ints data = blank(2);
  const Persistent send = sender(data, 2, 0, MPI_PROC_NULL), receive = receiver(data, 2, 0, MPI_PROC_NULL);
  const Persistent send_none(MPI_Psend_init, nullptr, 0, 5, MPI_INT, right, 3, world, MPI_INFO_NULL);
  const Persistent receive_none(MPI_Precv_init, nullptr, 0, 5, MPI_INT, left, 3, world, MPI_INFO_NULL);
  start({send, receive, send_none, receive_none});
  EXPECT_TRUE(ask(MPI_Parrived, receive, 1));
  EXPECT_EQ(MPI_Pready_range(0, 1, send), MPI_SUCCESS);
  EXPECT_EQ(envelope_of(wait_for(receive)), (Ints{MPI_PROC_NULL, MPI_ANY_TAG, 0}));
  EXPECT_EQ(envelope_of(wait_for(receive_none)), (Ints{left, 3, 0}));
  wait_for(send);
  wait_for(send_none);
}

TEST_F(Partitioned, CrossesAnIntercommunicator) {
  SKIP_BELOW_RANKS(2);
  const Comm comm = uneven_intercommunicator();
  if (ask(MPI_Comm_rank, comm) != 0) return;
  const Ints data = pattern(rank, 6);
  Ints space = blank(6);
  const Persistent send = sender(data, 2, 0, 0, comm), receive = receiver(space, 3, 0, 0, comm);
  start({send, receive});
  MPI_Pready_range(0, 1, send);
  wait_for(receive);
  wait_for(send);
  EXPECT_EQ(space, pattern(remote_members_of(comm)[0], 6));
}

TEST_F(Partitioned, MistakesAreRefused) {
  Ints data = pattern(rank, 4), space = blank(4);
  MPI_Request request = MPI_REQUEST_NULL;
  const auto receive_with = [&](int partitions, MPI_Count count, int source, int tag) {
    return MPI_Precv_init(space.data(), partitions, count, MPI_INT, source, tag, world, MPI_INFO_NULL, &request);
  };
  EXPECT_CLASS(receive_with(-1, 1, left, 0), MPI_ERR_ARG);
  EXPECT_CLASS(receive_with(1, -1, left, 0), MPI_ERR_COUNT);
  EXPECT_CLASS(receive_with(1 << 30, 1LL << 40, left, 0), MPI_ERR_COUNT);
  EXPECT_CLASS(receive_with(1, 1, MPI_ANY_SOURCE, 0), MPI_ERR_RANK);
  EXPECT_CLASS(receive_with(1, 1, left, MPI_ANY_TAG), MPI_ERR_TAG);
  EXPECT_CLASS(MPI_Psend_init_c(data.data(), 1, 1, MPI_INT, ranks, 0, world, MPI_INFO_NULL, &request), MPI_ERR_RANK);

  const Persistent send = sender(data, 4), receive = receiver(space, 4);
  int flag = 0;
  EXPECT_CLASS(MPI_Pready(0, send), MPI_ERR_REQUEST);
  start({send, receive});
  EXPECT_CLASS(MPI_Pready(0, receive), MPI_ERR_REQUEST);
  EXPECT_CLASS(MPI_Parrived(send, 0, &flag), MPI_ERR_REQUEST);
  EXPECT_CLASS(MPI_Parrived(receive, 4, &flag), MPI_ERR_ARG);
  EXPECT_CLASS(MPI_Pready_range(2, 1, send), MPI_ERR_ARG);
  EXPECT_CLASS(MPI_Pready_list(2, Ints{0, -1}.data(), send), MPI_ERR_ARG);
  EXPECT_CLASS(MPI_Cancel(&(request = send)), MPI_ERR_REQUEST);
  MPI_Pready(3, send);
  EXPECT_EQ(error_text(MPI_Pready_range(2, 3, send)), "MPI_Pready_range: partition 3 is already ready");
  MPI_Pready_range(0, 2, send);
  wait_for(receive);
  wait_for(send);
  EXPECT_EQ(space, pattern(left, 4));
}

}  // namespace
}  // namespace weft::test
