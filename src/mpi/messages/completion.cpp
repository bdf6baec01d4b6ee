// Waiting for, testing, starting and freeing requests, and the fields of a status.
#include "mpi/calls.hpp"
#include "mpi/error_codes.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

Request& in_use(Handle<Request> handle) {
  Request& request = *handle;
  if (!request.operation) fail_request_over();
  return request;
}

// Null for a null handle and for a persistent request that is not started.
Request* active(Handle<Request> handle) {
  if (handle.is_null()) return nullptr;
  Request& request = in_use(handle);
  return request.is_active ? &request : nullptr;
}

// Every wait and test is one of these three ways of looking at one, any, some or all of the requests.
enum class Look {
  wait,
  test,
  peek,  // tests, and leaves the request as it is
};

// Runs progress until `done`, or once, as `look` says. Returns `done()`.
template <class Done, class Explain>
bool advance(Process& process, Look look, const Request& request, Done done, Explain explain) {
  messaging::Engine& engine = process.runtime().engine;
  if (look == Look::wait) {
    engine.wait(request.context, done, explain);
    return true;
  }
  if (done()) return true;
  engine.poll(request.context);
  return done();
}

bool advance(Process& process, Look look, const Request& request) {
  return advance(
      process, look, request, [&] { return request.is_over(); },
      [&](diagnosis::Needs& needs) { request.operation->explain(request, needs); });
}

[[gnu::cold, gnu::noinline]] std::unique_ptr<Failure> pending_failure(const Request& request) {
  return std::make_unique<Failure>(failure_of(
      request, Error(ErrorClass::proc_failed_pending, "a rank that might have sent to this receive has failed")));
}

// Ends a request that is over, unless it is only held up by a failure. `forget` sets the user's handle to null.
template <class Forget>
std::unique_ptr<Failure> conclude(Process& process, Look look, Request& request, Status& status, Forget forget) {
  if (request.is_troubled() && !request.operation->is_done()) return pending_failure(request);
  std::unique_ptr<Failure> failure;
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (const std::exception& error) {
      failure = std::make_unique<Failure>(failure_of(request, error));
    }
  };
  attempt([&] { request.operation->report(status); });
  if (look != Look::peek && request.is_persistent) {
    request.is_active = false;
  } else if (look != Look::peek) {
    attempt([&] { request.operation->release(); });
    process.runtime().requests.recycle(request);
    forget();
  }
  return failure;
}

template <class Forget>
void look_at_one(Process& process, Look look, Handle<Request> handle, Out<Status> status, Out<int> flag,
                 Forget forget) {
  Request* request = active(handle);
  const bool is_done = !request || advance(process, look, *request);
  flag.set(is_done);
  if (!request) status.set(empty_status);
  if (!request || !is_done) return;
  Status result;
  const auto failure = conclude(process, look, *request, result, forget);
  status.set(result);
  if (!failure) return;
  if (failure->error_class() == ErrorClass::proc_failed_pending) flag.set(false);
  throw Failure(*failure);
}

// The user's array of requests.
class RequestList {
 public:
  RequestList(Process& process, Look look, int count, const Array<Handle<Request>>& handles,
              const OutArray<Handle<Request>>* writable = nullptr)
      : process_(process), look_(look), count_(count), handles_(handles), writable_(writable) {
    require_not_negative(count, "count", ErrorClass::count);
  }
  RequestList(Process& process, Look look, int count, const InOutArray<Handle<Request>>& handles)
      : RequestList(process, look, count, handles, &handles) {}

  void any(Out<int> index, Out<int> flag, Out<Status> status) const {
    const std::optional<int> done = find_done();
    index.set(done.value_or(undefined));
    if (!done) return flag.set(false);
    const Handle<Request> handle = *done == undefined ? Handle<Request>() : handles_[*done];
    look_at_one(process_, look_, handle, status, flag, [&] { writable_->set(*done, {}); });
  }

  void some(Out<int> count, const OutArray<int>& indices, const InOutArray<Status>& statuses) {
    indices.require(count_);
    statuses.require(count_);
    catch_up_if_long();
    const std::optional<int> found = find_done();
    if (!found || *found == undefined) return count.set(found.value_or(0));
    for (int i = 0; i < count_; ++i) {
      keep_traffic_moving(i);
      Request* request = active(handles_[i]);
      if (!request || !request->is_over()) continue;
      indices.set(concluded_, i);
      conclude_next(i, request, statuses);
    }
    count.set(concluded_);
    if (failure_) throw Failure(*failure_);
  }

  void all(Out<int> flag, const InOutArray<Status>& statuses) {
    statuses.require(count_);
    if (look_ != Look::wait && !are_all_done()) return flag.set(false);
    for (int i = 0; i < count_; ++i) {
      Request* request = active(handles_[i]);
      if (request) advance(process_, look_, *request);
      conclude_next(i, request, statuses);
    }
    flag.set(true);
    if (failure_) throw Failure(*failure_);
  }

 private:
  static constexpr int least_long_list = 64;

  // A look at a long list costs more than a round of progress, so it should find all that has come.
  void catch_up_if_long() const {
    if (count_ >= least_long_list) process_.runtime().engine.catch_up();
  }

  // Otherwise a channel fills early in each scan, and draining the list takes a scan for each channelful.
  void keep_traffic_moving(int scanned) const {
    if (scanned % 256 == 255) process_.runtime().engine.catch_up();
  }

  // In a long list the search starts at the request that the thread last found open.
  bool are_all_done() const {
    static thread_local int last_open = 0;
    catch_up_if_long();
    const int start = count_ >= least_long_list && last_open < count_ ? last_open : 0;
    const std::optional<int> open =
        find_active(start, [this](const Request& request) { return !advance(process_, look_, request); });
    if (count_ >= least_long_list) last_open = open.value_or(0);
    return !open;
  }

  // The index of the first active request that is `wanted`, going round the list from `start`.
  template <class Wanted>
  std::optional<int> find_active(int start, Wanted wanted) const {
    for (int i = 0, index = start; i < count_; ++i, index = index + 1 == count_ ? 0 : index + 1) {
      keep_traffic_moving(i);
      if (const Request* request = active(handles_[index]); request && wanted(*request)) return index;
    }
    return std::nullopt;
  }

  // `undefined` if no request is active, and empty if none of the active ones is done. In a long list the search starts
  // where the thread's last one ended, so that draining the list takes time in proportion.
  std::optional<int> find_done() const {
    static thread_local int last_found = 0;
    const int start = count_ >= least_long_list && last_found < count_ ? last_found : 0;
    const std::optional<int> first = find_active(start, [](const Request&) { return true; });
    if (!first) return undefined;
    std::optional<int> found;
    const auto finds_one = [&] {
      if (handles_[*first]->is_over()) return (found = first).has_value();
      catch_up_if_long();
      return (found = find_active(*first, [](const Request& request) { return request.is_over(); })).has_value();
    };
    const auto explain = [&](diagnosis::Needs& needs) {
      for (int i = 0; i < count_; ++i)
        if (const Request* request = active(handles_[i])) request->operation->explain(*request, needs);
    };
    if (advance(process_, look_, *handles_[*first], finds_one, explain) && count_ >= least_long_list)
      last_found = *found;
    return found;
  }

  // The standard has the error fields written only if some request fails, but programs read them after any MPI_Waitall,
  // since MPICH and Open MPI write them.
  void conclude_next(int index, Request* request, const InOutArray<Status>& statuses) {
    Status status = request ? Status() : empty_status;
    if (request) {
      if (const auto failure = conclude(process_, look_, *request, status, [&] { writable_->set(index, {}); }))
        status.error = note(*failure, index);
    }
    if (!status.error) status.error = ErrorCode();
    statuses.set(concluded_++, status);
  }

  [[gnu::cold, gnu::noinline]] ErrorCode note(const Failure& failure, int index) {
    if (!failure_) {
      failure_ = std::make_unique<Failure>(ErrorClass::in_status, text("request {}: {}", index, failure.what()));
      failure_->code = ErrorCode::of(ErrorClass::in_status);
      failure_->owner = failure.owner;
    }
    return failure.code ? *failure.code : process_.error_codes().record(failure.error_class(), failure.what());
  }

  Process& process_;
  const Look look_;
  const int count_;
  const Array<Handle<Request>>& handles_;
  const OutArray<Handle<Request>>* writable_;
  int concluded_ = 0;
  std::unique_ptr<Failure> failure_;
};

void start_one(Handle<Request> handle) {
  Request& request = in_use(handle);
  on_behalf_of(request, [&] {
    if (!request.is_persistent) fail(ErrorClass::request, "the request is not persistent");
    if (request.is_active) fail(ErrorClass::request, "the request has already been started");
    request.operation->start();
  });
  request.is_active = true;
}

template <class Change>
void change(const InOut<Status>& status, Change apply) {
  Status changed = status.get();
  apply(changed);
  status.set(changed);
}

}  // namespace

namespace call {

using Handles = InOutArray<Handle<Request>>;

[[gnu::flatten]] void wait(Process& process, InOut<Handle<Request>> request, Out<Status> status) {
  look_at_one(process, Look::wait, request.get(), status, {}, [&] { request.set({}); });
}

void test(Process& process, InOut<Handle<Request>> request, Out<int> flag, Out<Status> status) {
  look_at_one(process, Look::test, request.get(), status, flag, [&] { request.set({}); });
}

void request_get_status(Process& process, Handle<Request> request, Out<int> flag, Out<Status> status) {
  look_at_one(process, Look::peek, request, status, flag, [] {});
}

void waitany(Process& process, int count, Handles requests, Out<int> index, Out<Status> status) {
  RequestList(process, Look::wait, count, requests).any(index, {}, status);
}

void testany(Process& process, int count, Handles requests, Out<int> index, Out<int> flag, Out<Status> status) {
  RequestList(process, Look::test, count, requests).any(index, flag, status);
}

void request_get_status_any(Process& process, int count, Array<Handle<Request>> requests, Out<int> index, Out<int> flag,
                            Out<Status> status) {
  RequestList(process, Look::peek, count, requests).any(index, flag, status);
}

void waitsome(Process& process, int count, Handles requests, Out<int> done, OutArray<int> indices,
              InOutArray<Status> statuses) {
  RequestList(process, Look::wait, count, requests).some(done, indices, statuses);
}

void testsome(Process& process, int count, Handles requests, Out<int> done, OutArray<int> indices,
              InOutArray<Status> statuses) {
  RequestList(process, Look::test, count, requests).some(done, indices, statuses);
}

void request_get_status_some(Process& process, int count, Array<Handle<Request>> requests, Out<int> done,
                             OutArray<int> indices, InOutArray<Status> statuses) {
  RequestList(process, Look::peek, count, requests).some(done, indices, statuses);
}

[[gnu::flatten]] void waitall(Process& process, int count, Handles requests, InOutArray<Status> statuses) {
  RequestList(process, Look::wait, count, requests).all({}, statuses);
}

void testall(Process& process, int count, Handles requests, Out<int> flag, InOutArray<Status> statuses) {
  RequestList(process, Look::test, count, requests).all(flag, statuses);
}

void request_get_status_all(Process& process, int count, Array<Handle<Request>> requests, Out<int> flag,
                            InOutArray<Status> statuses) {
  RequestList(process, Look::peek, count, requests).all(flag, statuses);
}

void start(Process& process, InOut<Handle<Request>> request) {
  start_one(request.get());
  process.runtime().engine.go_on_in_background();
}

void startall(Process& process, int count, Handles requests) {
  require_not_negative(count, "count", ErrorClass::count);
  for (int i = 0; i < count; ++i) start_one(requests[i]);
  process.runtime().engine.go_on_in_background();
}

void cancel(Process&, InOut<Handle<Request>> handle) {
  const Request& request = in_use(handle.get());
  if (request.is_active) on_behalf_of(request, [&] { request.operation->cancel(); });
}

void request_free(Process& process, InOut<Handle<Request>> handle) {
  Request& request = in_use(handle.get());
  std::exception_ptr failure;
  try {
    on_behalf_of(request, [&] { request.operation->release(); });
  } catch (const Failure&) {
    failure = std::current_exception();
  }
  process.runtime().requests.abandon(request);
  handle.set({});
  if (failure) std::rethrow_exception(failure);
}

void test_cancelled(Process&, const Status& status, Out<int> flag) { flag.set(status.cancelled); }
void status_get_source(Process&, const Status& status, Out<int> source) { source.set(status.source); }
void status_get_tag(Process&, const Status& status, Out<int> tag) { tag.set(status.tag); }
void status_get_error(Process&, const Status& status, Out<ErrorCode> code) {
  code.set(status.error.value_or(ErrorCode()));
}

void status_set_cancelled(Process&, InOut<Status> status, int flag) {
  change(status, [=](Status& fields) { fields.cancelled = flag != 0; });
}

void status_set_source(Process&, InOut<Status> status, int source) {
  change(status, [=](Status& fields) { fields.source = source; });
}

void status_set_tag(Process&, InOut<Status> status, int tag) {
  change(status, [=](Status& fields) { fields.tag = tag; });
}

void status_set_error(Process&, InOut<Status> status, ErrorCode code) {
  change(status, [=](Status& fields) { fields.error = code; });
}

}  // namespace call
}  // namespace weft::mpi
