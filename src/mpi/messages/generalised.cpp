// Generalised requests: operations that the user carries out, and MPI only waits for.
#include "mpi/calls.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {

// It ends when the user has both completed it and let go of its request, in either order and from any threads.
class UserTask {
 public:
  enum Step : unsigned { completed = 1, released = 2 };

  UserTask(QueryFunction query, FreeFunction free, CancelFunction cancel, void* state)
      : query_(std::move(query)), free_(std::move(free)), cancel_(std::move(cancel)), state_(state) {}

  bool is_complete() const { return steps_ & completed; }
  void query(Status& status) const { check_callback(query_(state_, status), "query"); }
  void cancel() const { check_callback(cancel_(state_, is_complete()), "cancel"); }
  void take(Step step) {
    if (steps_.fetch_or(step) != 0) check_callback(free_(state_), "free");
  }

 private:
  const QueryFunction query_;
  const FreeFunction free_;
  const CancelFunction cancel_;
  void* const state_;
  std::atomic<unsigned> steps_ = 0;
};

namespace {

class UserOperation final : public Operation {
 public:
  explicit UserOperation(std::shared_ptr<UserTask> task) : task_(std::move(task)) {}

  bool is_done() const override { return task_->is_complete(); }
  void report(Status& status) const override { task_->query(status); }
  void explain(const Request&, diagnosis::Needs& needs) const override { needs.add({diagnosis::Need::Kind::program}); }
  void cancel() override { task_->cancel(); }
  void release() override { task_->take(UserTask::released); }

 private:
  const std::shared_ptr<UserTask> task_;
};

}  // namespace

namespace call {

void grequest_start(Process& process, const QueryFunction& query, const FreeFunction& free,
                    const CancelFunction& cancel, void* state, Out<Handle<Request>> result) {
  const auto task = std::make_shared<UserTask>(query, free, cancel, state);
  const Handle<Request> request = process.runtime().requests.make<UserOperation>(nullptr, false, task);
  request->unfinished_task = task;
  result.set(request);
}

void grequest_complete(Process& process, Handle<Request> request) {
  const auto task = std::atomic_exchange(&request->unfinished_task, {});
  if (!task) fail(ErrorClass::request, "the request is not a generalised one, or is already complete");
  task->take(UserTask::completed);
  process.runtime().engine.wake();
}

}  // namespace call
}  // namespace weft::mpi
