// Generalised requests. Runs under MPI_THREAD_MULTIPLE.
#include <thread>

#include "support/harness.hpp"

namespace weft::test {
namespace {

// The user's side of a request. It notes each callback: q(uery), f(ree), and c(ancel) or, once complete, C(ancel).
struct Task {
  MPI_Request start() { return post(MPI_Grequest_start, query, free, cancel, this); }
  MPI_Request start_and_complete() {
    const MPI_Request request = start();
    MPI_Grequest_complete(request);
    return request;
  }

  static int query(void* state, MPI_Status* status) {
    Task& task = *static_cast<Task*>(state);
    status->MPI_SOURCE = MPI_PROC_NULL;
    status->MPI_TAG = 41;
    status->MPI_ERROR = MPI_ERR_IO;
    MPI_Status_set_elements(status, MPI_INT, 5);
    MPI_Status_set_cancelled(status, task.calls.starts_with('c'));
    task.calls += 'q';
    return task.query_result;
  }
  static int free(void* state) {
    static_cast<Task*>(state)->calls += 'f';
    return static_cast<Task*>(state)->free_result;
  }
  static int cancel(void* state, int is_complete) {
    static_cast<Task*>(state)->calls += is_complete ? 'C' : 'c';
    return static_cast<Task*>(state)->cancel_result;
  }

  int query_result = MPI_SUCCESS, free_result = MPI_SUCCESS, cancel_result = MPI_SUCCESS;
  std::string calls;
};

class Generalised : public ErrorsReturn {
 protected:
  Task task;
  MPI_Status status{};
  int flag = 0;
};

TEST_F(Generalised, IsQueriedAtEachLookAndFreedOnce) {
  MPI_Request request = task.start();
  MPI_Test(&request, &flag, &status);
  EXPECT_FALSE(flag);
  MPI_Grequest_complete(request);
  EXPECT_EQ(task.calls, "");
  MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
  EXPECT_TRUE(flag);
  status.MPI_ERROR = 12345;
  EXPECT_EQ(MPI_Wait(&request, &status), MPI_SUCCESS);
  EXPECT_EQ(task.calls, "qqf");
  EXPECT_EQ(request, MPI_REQUEST_NULL);
  EXPECT_EQ(envelope_of(status), (Ints{MPI_PROC_NULL, 41, 5}));
  EXPECT_EQ(status.MPI_ERROR, 12345);
  EXPECT_FALSE(ask(MPI_Test_cancelled, &status));
}

TEST_F(Generalised, CancelSaysWhetherItIsComplete) {
  MPI_Request request = task.start();
  MPI_Cancel(&request);
  MPI_Grequest_complete(request);
  task.cancel_result = MPI_ERR_PENDING;
  EXPECT_EQ(MPI_Cancel(&request), MPI_ERR_PENDING);
  MPI_Wait(&request, &status);
  EXPECT_EQ(task.calls, "cCqf");
  EXPECT_TRUE(ask(MPI_Test_cancelled, &status));
}

TEST_F(Generalised, TheLaterOfFreeAndCompleteFreesIt) {
  std::vector<Task> tasks(100, {.free_result = MPI_ERR_SIZE});
  Requests copies;
  for (Task& early : tasks) {
    MPI_Request request = copies.emplace_back(early.start());
    EXPECT_EQ(MPI_Request_free(&request), MPI_SUCCESS);
    EXPECT_EQ(early.calls, "");
  }
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    EXPECT_EQ(MPI_Grequest_complete(copies[i]), MPI_ERR_SIZE);
    EXPECT_EQ(tasks[i].calls, "f");
  }
  task.free_result = MPI_ERR_SIZE;
  MPI_Request request = task.start_and_complete();
  EXPECT_EQ(MPI_Request_free(&request), MPI_ERR_SIZE);
  EXPECT_EQ(request, MPI_REQUEST_NULL);
  EXPECT_EQ(task.calls, "f");
}

TEST_F(Generalised, TheLastCallbackToFailGivesTheCode) {
  std::vector<Task> tasks{{}, {.query_result = MPI_ERR_ROOT}, {.query_result = MPI_ERR_ROOT, .free_result = 4321}};
  const Ints expected{MPI_SUCCESS, MPI_ERR_ROOT, 4321};
  Requests requests;
  for (int i = 0; i < 3; ++i) {
    MPI_Request request = tasks[i].start_and_complete();
    EXPECT_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), expected[i]);
    requests.push_back(tasks[i].start_and_complete());
  }
  MPI_Status statuses[3];
  EXPECT_EQ(MPI_Waitall(3, requests.data(), statuses), MPI_ERR_IN_STATUS);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(statuses[i].MPI_ERROR, expected[i]);
    EXPECT_EQ(tasks[i].calls, "qfqf");
  }
}

TEST_F(Generalised, OnlyAnIncompleteOneCanBeCompleted) {
  MPI_Request request = task.start_and_complete();
  EXPECT_CLASS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
  EXPECT_CLASS(MPI_Start(&request), MPI_ERR_REQUEST);
  wait_for(request);
  request = post(MPI_Ibarrier, world);
  EXPECT_CLASS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
  EXPECT_CLASS(MPI_Grequest_complete(MPI_REQUEST_NULL), MPI_ERR_REQUEST);
  wait_for(request);
}

TEST_F(Generalised, AnotherThreadEndsASleepingWait) {
  Requests requests{post(MPI_Irecv, &flag, 1, MPI_INT, rank, 0, world), task.start()};
  const std::jthread worker([request = requests[1]] {
    sleep_milliseconds(50);
    MPI_Grequest_complete(request);
  });
  int index = 0;
  MPI_Waitany(2, requests.data(), &index, &status);
  EXPECT_EQ(index, 1);
  EXPECT_EQ(task.calls, "qf");
  MPI_Cancel(requests.data());
  wait_for(requests[0]);
}

TEST_F(Generalised, FreeAndCompleteMayRace) {
  std::vector<Task> tasks(2000);
  Requests requests;
  for (Task& racing : tasks) requests.push_back(racing.start());
  {
    const std::jthread worker([copies = requests] {
      for (const MPI_Request request : copies) MPI_Grequest_complete(request);
    });
    for (MPI_Request& request : requests) MPI_Request_free(&request);
  }
  for (const Task& racing : tasks) EXPECT_EQ(racing.calls, "f");
}

}  // namespace
}  // namespace weft::test
