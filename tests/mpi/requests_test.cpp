// The life of a request: waiting, testing, restarting, cancelling and freeing.
#include <unistd.h>

#include <csignal>

#include "support/harness.hpp"

namespace weft::test {
namespace {

const Ints empty_envelope{MPI_ANY_SOURCE, MPI_ANY_TAG, 0};

bool cancel(MPI_Request& request) {
  MPI_Cancel(&request);
  const auto status = ask<MPI_Status>(MPI_Wait, &request);
  return ask(MPI_Test_cancelled, &status);
}

// Receives from the left, with their index as tag, that complete only when the test releases them.
class Completion : public testing::Test {
 protected:
  static constexpr int count = 4;

  Completion() {
    for (int i = 0; i < count; ++i) requests[i] = post(MPI_Irecv, &values[i], 1, MPI_INT, left, i, world);
  }
  ~Completion() override { EXPECT_TRUE(requests == Requests(count, MPI_REQUEST_NULL)); }

  static void release(const Ints& indices) {
    MPI_Barrier(world);
    for (int index : indices) send_pattern(index, 1, right, index);
  }

  void expect_arrived(int which, const MPI_Status& its_status) {
    EXPECT_INTS(envelope_of(its_status), Ints{left, which, 1});
    EXPECT_EQ(values.at(which), pattern(which, 1)[0]);
  }

  void expect_all_arrived() {
    for (int i = 0; i < count; ++i) expect_arrived(i, statuses[i]);
  }

  // Each step completes at most one request, and reports it in `index` and `status`.
  void complete_singly(const std::function<void()>& step) {
    for (int released : {2, 0, 3, 1}) {
      release({released});
      for (index = MPI_UNDEFINED; index == MPI_UNDEFINED;) step();
      EXPECT_EQ(index, released);
      expect_arrived(released, status);
    }
    step();
    EXPECT_EQ(index, MPI_UNDEFINED);
    EXPECT_INTS(envelope_of(status), empty_envelope);
  }

  void complete_in_batches(decltype(MPI_Waitsome)* step) {
    int done = 0, indices[count];
    for (int parity : {1, 0}) {
      release({parity + 2, parity});
      for (int missing = 2; missing > 0; missing -= done) {
        step(count, requests.data(), &done, indices, statuses);
        ASSERT_TRUE(done >= 0 && done <= missing) << done;
        for (int i = 0; i < done; ++i) {
          EXPECT_EQ(indices[i] % 2, parity);
          expect_arrived(indices[i], statuses[i]);
        }
      }
    }
    step(count, requests.data(), &done, indices, statuses);
    EXPECT_EQ(done, MPI_UNDEFINED);
  }

  Ints values = blank(count);
  Requests requests = Requests(count);
  MPI_Status status{}, statuses[count]{};
  int flag = 1, index = 0;
};

TEST_F(Completion, WaitAndTest) {
  MPI_Test(&requests[0], &flag, &status);
  EXPECT_FALSE(flag);
  release({0, 1, 2, 3});
  for (int i : {3, 0}) MPI_Wait(&requests[i], &statuses[i]);
  for (int i : {1, 2})
    for (flag = 0; !flag;) MPI_Test(&requests[i], &flag, &statuses[i]);
  expect_all_arrived();
}

TEST_F(Completion, Waitall) {
  release({3, 2, 1, 0});
  MPI_Waitall(count, requests.data(), statuses);
  expect_all_arrived();
  MPI_Waitall(count, requests.data(), statuses);
  EXPECT_INTS(envelope_of(statuses[count - 1]), empty_envelope);
}

TEST_F(Completion, TestallChangesNothingUntilAllAreDone) {
  const Requests before = requests;
  release({0, 1, 3});
  for (flag = 0; !flag;) MPI_Request_get_status(requests[3], &flag, &status);
  MPI_Testall(count, requests.data(), &flag, statuses);
  EXPECT_FALSE(flag);
  EXPECT_TRUE(requests == before);
  release({2});
  while (!flag) MPI_Testall(count, requests.data(), &flag, statuses);
  expect_all_arrived();
}

TEST_F(Completion, Waitany) {
  complete_singly([&] { MPI_Waitany(count, requests.data(), &index, &status); });
}

TEST_F(Completion, Testany) {
  MPI_Testany(count, requests.data(), &index, &flag, &status);
  EXPECT_FALSE(flag);
  EXPECT_EQ(index, MPI_UNDEFINED);
  complete_singly([&] { MPI_Testany(count, requests.data(), &index, &flag, &status); });
  EXPECT_TRUE(flag);
}

TEST_F(Completion, Waitsome) { complete_in_batches(MPI_Waitsome); }

TEST_F(Completion, Testsome) { complete_in_batches(MPI_Testsome); }

TEST_F(Completion, GetStatusLeavesRequestsAlive) {
  MPI_Request_get_status(requests[2], &flag, &status);
  EXPECT_FALSE(flag);
  release({2});
  while (!flag) MPI_Request_get_status_any(count, requests.data(), &index, &flag, &status);
  expect_arrived(index, status);
  int done = 0, indices[count];
  MPI_Request_get_status_some(count, requests.data(), &done, indices, statuses);
  EXPECT_INTS(Ints({index, done, indices[0]}), Ints{2, 1, 2});
  release({0, 1, 3});
  for (flag = 0; !flag;) MPI_Request_get_status_all(count, requests.data(), &flag, statuses);
  expect_all_arrived();
  MPI_Waitall(count, requests.data(), statuses);
  expect_all_arrived();
}

TEST(Request, NullAndInactiveOnesAreComplete) {
  int value = 0;
  MPI_Request inactive = post(MPI_Recv_init, &value, 1, MPI_INT, left, 0, world);
  for (const MPI_Request original : {MPI_REQUEST_NULL, inactive}) {
    MPI_Request request = original;
    int done = 0, index = 0;
    EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Wait, &request)), empty_envelope);
    EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Test, &request, &done)), empty_envelope);
    EXPECT_TRUE(done);
    MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
    EXPECT_EQ(index, MPI_UNDEFINED);
    EXPECT_EQ(request, original);
  }
  MPI_Request_free(&inactive);
}

TEST(Request, PersistentOnesCarryNewDataEachTime) {
  for (int count : small_and_large) {
    Ints sent = blank(count), received = blank(count);
    // The requests must keep the type alive.
    const auto whole = [=] { return Type(MPI_Type_contiguous, count, MPI_INT); };
    Requests requests{post(MPI_Recv_init, received.data(), 1, whole(), MPI_ANY_SOURCE, MPI_ANY_TAG, world),
                      post(MPI_Ssend_init, sent.data(), 1, whole(), right, 3, world)};
    for (int round = 0; round < 5; ++round) {
      overwrite(sent, pattern(rank + round, count));
      MPI_Status statuses[2];
      MPI_Startall(2, requests.data());
      MPI_Waitall(2, requests.data(), statuses);
      EXPECT_INTS(envelope_of(statuses[0]), Ints{left, 3, count});
      EXPECT_INTS(received, pattern(left + round, count));
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
  }
}

TEST(Request, AFreedSendIsStillDelivered) {
  for (int count : small_and_large) {
    const Ints message = pattern(rank, count);
    MPI_Request send = post(MPI_Isend, message.data(), count, MPI_INT, right, 0, world);
    MPI_Request_free(&send);
    EXPECT_EQ(send, MPI_REQUEST_NULL);
    EXPECT_INTS(receive_ints(count, left, 0), pattern(left, count));
    MPI_Barrier(world);
  }
}

TEST(Request, AFreedReceiveStillTakesItsMessage) {
  static int sink;
  MPI_Request receive = post(MPI_Irecv, &sink, 1, MPI_INT, left, 0, world);
  MPI_Request_free(&receive);
  send_pattern(1, 1, right, 0);
  const Ints second = pattern(2, 1);
  const MPI_Request send = post(MPI_Isend, second.data(), 1, MPI_INT, right, 0, world);
  EXPECT_INTS(receive_ints(1, left, 0), second);
  wait_for(send);
}

TEST(Request, OutliveTheirCommunicatorAndDatatype) {
  for (int count : small_and_large) {
    const Ints sent = sequence(rank, 2 * count);
    Ints received = blank(count);
    Requests requests;
    {
      const Comm comm(MPI_Comm_dup, world);
      requests = {post(MPI_Irecv, &received.back(), 1, Type(MPI_Type_vector, count, 1, -1, MPI_INT), left, 0, comm),
                  post(MPI_Isend, sent.data(), 1, Type(MPI_Type_vector, count, 1, 2, MPI_INT), right, 0, comm)};
    }
    // These would take over anything that was released too early.
    const Type next_type(MPI_Type_contiguous, 5, MPI_CHAR);
    const Comm next_comm(MPI_Comm_dup, MPI_COMM_SELF);
    wait_for_all(requests);
    EXPECT_INTS(received, sequence(left + 2 * (count - 1), count, -2));
  }
}

TEST(Cancel, AnUnmatchedReceiveGivesWayToTheNext) {
  for (int source : Ints{left, MPI_ANY_SOURCE}) {
    int first = untouched, second = untouched;
    MPI_Request cancelled = post(MPI_Irecv, &first, 1, MPI_INT, source, 0, world);
    const MPI_Request kept = post(MPI_Irecv, &second, 1, MPI_INT, source, 0, world);
    EXPECT_TRUE(cancel(cancelled));
    MPI_Barrier(world);
    MPI_Send(&rank, 1, MPI_INT, right, 0, world);
    wait_for(kept);
    EXPECT_INTS(Ints({first, second}), Ints{untouched, left});
  }
}

TEST(Cancel, AMatchedOperationCompletesInstead) {
  int value = untouched;
  MPI_Request receive = post(MPI_Irecv, &value, 1, MPI_INT, left, 0, world);
  MPI_Request send = post(MPI_Issend, &rank, 1, MPI_INT, right, 0, world);
  for (int done = 0; !done;) MPI_Request_get_status(receive, &done, MPI_STATUS_IGNORE);
  MPI_Barrier(world);
  EXPECT_FALSE(cancel(receive));
  EXPECT_FALSE(cancel(send));
  EXPECT_EQ(value, left);
}

TEST(Cancel, APersistentReceiveCanStartAgain) {
  int value = untouched;
  MPI_Request receive = post(MPI_Recv_init, &value, 1, MPI_INT, left, 0, world);
  MPI_Start(&receive);
  EXPECT_TRUE(cancel(receive));
  MPI_Barrier(world);
  MPI_Start(&receive);
  MPI_Send(&rank, 1, MPI_INT, right, 0, world);
  const MPI_Status status = wait_for(receive);
  EXPECT_FALSE(ask(MPI_Test_cancelled, &status));
  EXPECT_EQ(value, left);
  MPI_Request_free(&receive);
}

TEST(CancelSend, EitherCancelsOrDeliversButNotBoth) {
  for (auto send : {MPI_Isend, MPI_Issend})
    for (int count : small_and_large)
      for (bool already_seen : {false, true}) {
        const Ints message = pattern(rank, count);
        MPI_Request request = post(send, message.data(), count, MPI_INT, right, 0, world);
        if (already_seen) {
          MPI_Probe(left, 0, world, MPI_STATUS_IGNORE);
          MPI_Barrier(world);
        }
        int cancelled = cancel(request);
        EXPECT_TRUE(cancelled || send != MPI_Issend);
        MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, right, 1, left, 1, world, MPI_STATUS_IGNORE);
        if (!cancelled) {
          EXPECT_INTS(receive_ints(count, left, 0), pattern(left, count));
        }
        EXPECT_FALSE(message_waits(0));
        MPI_Barrier(world);
      }
}

TEST(CancelSend, ReturnsWhileThePeerIsOutsideMpi) {
  SKIP_BELOW_RANKS(2);
  // The peer sleeps in sigwait, and only this rank's signal, sent after the wait, wakes it.
  int peer_process = getpid();
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, SIGUSR1);
  if (rank == 1) {
    pthread_sigmask(SIG_BLOCK, &wake, nullptr);
    MPI_Send(&peer_process, 1, MPI_INT, 0, 1, world);
    ask(sigwait, &wake);
    receive_ints(0, 0, 1);
    EXPECT_FALSE(message_waits(0));
  } else if (rank == 0) {
    peer_process = receive_ints(1, 1, 1)[0];
    for (int count : small_and_large) {
      const Ints message = pattern(0, count);
      MPI_Request request = post(MPI_Issend, message.data(), count, MPI_INT, 1, 0, world);
      EXPECT_TRUE(cancel(request));
    }
    tgkill(peer_process, peer_process, SIGUSR1);
    send_pattern(0, 0, 1, 1);
  }
}

TEST(Progress, ABurstOfSmallMessagesArrivesWhileItsSenderIsOutsideMpi) {
  SKIP_BELOW_RANKS(2);
  constexpr int burst = 100;
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, SIGUSR1);
  if (rank == 1) {
    pthread_sigmask(SIG_BLOCK, &wake, nullptr);
    const int own_process = getpid();
    MPI_Ssend(&own_process, 1, MPI_INT, 0, 1, world);
    for (int i = 0; i < burst; ++i) MPI_Send(&i, 1, MPI_INT, 0, 0, world);
    ask(sigwait, &wake);
  } else if (rank == 0) {
    const int peer_process = receive_ints(1, 1, 1)[0];
    for (int i = 0; i < burst; ++i) EXPECT_EQ(receive_ints(1, 1, 0)[0], i);
    tgkill(peer_process, peer_process, SIGUSR1);
  }
}

TEST(EmptyBuffers, NeedNoDatatype) {
  MPI_Request request = post(MPI_Isend, nullptr, 0, MPI_DATATYPE_NULL, right, 5, world);
  MPI_Status status;
  MPI_Recv(nullptr, 0, MPI_DATATYPE_NULL, left, MPI_ANY_TAG, world, &status);
  wait_for(request);
  EXPECT_EQ(status.MPI_TAG, 5);
  EXPECT_EQ(MPI_Bcast(nullptr, 0, MPI_DATATYPE_NULL, 0, world), MPI_SUCCESS);
  EXPECT_EQ(MPI_Alltoall(nullptr, 0, MPI_DATATYPE_NULL, nullptr, 0, MPI_DATATYPE_NULL, world), MPI_SUCCESS);
}

TEST(Status, FieldsCanBeSetAndRead) {
  MPI_Status status{};
  MPI_Status_set_source(&status, 3);
  MPI_Status_set_tag(&status, 4);
  MPI_Status_set_error(&status, MPI_ERR_TAG);
  MPI_Status_set_elements(&status, MPI_INT, 5);
  MPI_Status_set_cancelled(&status, 1);
  EXPECT_INTS(envelope_of(status), Ints{3, 4, 5});
  EXPECT_INTS(Ints({ask(MPI_Status_get_source, &status), ask(MPI_Status_get_tag, &status),
                    ask(MPI_Status_get_error, &status), ask(MPI_Test_cancelled, &status)}),
              Ints{3, 4, MPI_ERR_TAG, 1});

  MPI_Status_set_elements_c(&status, MPI_INT, MPI_Count{1} << 33);
  EXPECT_EQ(ask<MPI_Count>(MPI_Get_count_c, &status, MPI_INT), MPI_Count{1} << 33);
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_INT), MPI_UNDEFINED);
}

}  // namespace
}  // namespace weft::test
