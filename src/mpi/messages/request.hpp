// Requests: handles on operations that are under way, or that can be started.
#pragma once

#include "messaging/engine.hpp"
#include "mpi/communicators/communicator.hpp"

namespace weft::mpi {

class Request;

// Of a null request, or one that is not started.
inline constexpr Status empty_status{any_source, any_tag, 0, false, ErrorCode()};

// What a request does. Each kind of request is a subclass.
class Operation {
 public:
  virtual ~Operation() = default;

  virtual void start() {}
  // True also before the first start, unless something must still happen before the operation can be destroyed.
  virtual bool is_done() const { return true; }
  // For one that is not done, on a communicator that is troubled. Returns whether a wait for it is over, which it is
  // also if only the acknowledgement of a failure would let it go on.
  virtual bool face_trouble() { return false; }
  // Fills in the status of an operation that is done, and then throws if the operation failed.
  virtual void report(Status& /*status*/) const {}
  // Adds what an operation that is not done is waiting for, if it knows.
  virtual void explain(const Request& /*own*/, diagnosis::Needs& /*needs*/) const {}
  virtual void cancel() {}
  // The user has given up the request, by completing or freeing it. A failure here replaces that of `report`.
  virtual void release() {}
};

class ReceiveOperation;
class UserTask;

// A request and its handle are used again and again, for one operation after another.
class Request final : public Object {
 public:
  bool is_troubled() const { return comm && comm->is_troubled(); }
  // Whether a wait for the operation is over.
  bool is_over() const { return operation->is_done() || (is_troubled() && operation->face_trouble()); }

  // Null unless the user holds the request.
  Operation* operation = nullptr;
  ReceiveOperation* plain_receive = nullptr;  // the same, if the quick paths may complete it
  bool is_persistent = false, is_active = false;
  messaging::Context context;
  std::shared_ptr<Communicator> comm;         // whose error handler applies; may be null
  std::shared_ptr<UserTask> unfinished_task;  // of a generalised request, even a freed one, until it is complete

 private:
  friend class Requests;

  Request* next_ = nullptr;
  alignas(std::max_align_t) std::array<std::byte, 256> storage_;
};

[[noreturn]] void fail_request_over();

// An error that belongs to a request goes to its communicator's handler, unless it names a file's.
[[gnu::cold]] Failure failure_of(const Request& request, const std::exception& error);

template <class Action>
void on_behalf_of(const Request& request, Action action) try {
  action();
} catch (const std::exception& error) {
  throw failure_of(request, error);
}

class Requests {
 public:
  Requests(ObjectTable& table, messaging::Engine& engine);

  void allow_threads();

  // `comm` may be null. A request that is not persistent is started at once.
  template <class O, class... Arguments>
  Handle<Request> make(Communicator* comm, bool is_persistent, Arguments&&... arguments) {
    static_assert(sizeof(O) <= sizeof(Request::storage_));
    Request& request = take(comm ? comm->context() : messaging::Context());
    if (comm) request.comm = retain(*comm);
    request.is_persistent = is_persistent;
    request.is_active = !is_persistent;
    try {
      O* operation = new (request.storage_.data()) O(std::forward<Arguments>(arguments)...);
      request.operation = operation;
      if (!is_persistent) operation->start();
    } catch (...) {
      request.operation ? recycle(request) : give_back(request);
      throw;
    }
    engine_.go_on_in_background();
    return Handle<Request>(&request);
  }

  // Stands for any operation that was complete at once and has nothing to report.
  Handle<Request> already_done() const { return Handle<Request>(already_done_); }

  // The operation must be done or not started.
  void recycle(Request& request) {
    if (&request != already_done_) recycle(request, *request.operation);
  }
  // The same, for a caller that knows the operation's class.
  void recycle(Request& request, auto& operation) {
    std::destroy_at(&operation);
    give_back(request);
  }

  // Takes the request from the user. Its operation, if it is under way, goes on.
  void abandon(Request& request);
  // Whether one of those is still under way on a communicator that is `chosen`.
  bool has_abandoned(const std::function<bool(const Communicator&)>& chosen);
  // Those that are done.
  void recycle_abandoned();

  // When a communicator ends. Others on its lane make their requests anew.
  void free_spares(messaging::Context context);

 private:
  static constexpr int most_spares = 4096;

  using Abandoned = std::pair<Request*, Operation*>;

  struct alignas(memory::line_pair) Pool {
    explicit Pool(bool is_threaded) : lock(is_threaded) {}

    Lock lock;
    Request* first = nullptr;
    int room = most_spares;  // for more. The rest of a burst goes back to the heap.
  };

  Request& take(messaging::Context context) {
    Pool& pool = *pools_[context.lane()];
    const std::lock_guard lock(pool.lock);
    Request& request = pool.first ? *pool.first : add_request(pool);
    ++pool.room;
    pool.first = request.next_;
    request.context = context;
    return request;
  }
  void give_back(Request& request) {
    request.operation = nullptr;
    request.plain_receive = nullptr;
    request.comm.reset();
    Pool& pool = *pools_[request.context.lane()];
    const std::lock_guard lock(pool.lock);
    if (pool.room == 0) [[unlikely]]
      return remove_request(request);
    --pool.room;
    request.next_ = std::exchange(pool.first, &request);
  }
  [[gnu::cold]] Request& add_request(Pool& pool);
  [[gnu::cold]] void remove_request(Request& request);
  // These two need the mutex.
  bool try_recycle(const Abandoned& entry);
  void sweep();

  ObjectTable& table_;
  messaging::Engine& engine_;
  std::array<std::unique_ptr<Pool>, transport::lane_count> pools_;
  Request* already_done_ = nullptr;

  std::mutex abandoned_mutex_;
  std::deque<Abandoned> abandoned_;
  std::size_t next_sweep_ = 0;
};

}  // namespace weft::mpi
