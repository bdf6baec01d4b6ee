#include "remote/server.hpp"

#include "collective/task.hpp"
#include "datatype/layout_coding.hpp"

namespace weft::remote {

using collective::Task;

// One request, as a coroutine that suspends where it needs more from its origin.
class Server::Job {
 public:
  Job(Server& server, int origin, std::vector<std::byte> message)
      : server_(server), origin_(origin), message_(std::move(message)) {
    std::memcpy(&request_, message_.data(), sizeof request_);
    exposure_ = server.find(request_.window);
  }

  bool waits_for_lock() const { return request_.kind == Request::Kind::lock; }

  Outcome advance() {
    if (server_.engine_.failures().has(origin_)) return abandon();
    if (!waiter_)
      (task_ = perform()).start();
    else if (is_ready_())
      waiter_.resume();
    else
      return Outcome::blocked;
    task_.rethrow();
    return task_.is_done() ? Outcome::finished : Outcome::advanced;
  }

 private:
  struct Awaiter {
    Job& job;

    bool await_ready() const { return job.is_ready_(); }
    void await_suspend(std::coroutine_handle<> waiter) const { job.waiter_ = waiter; }
    void await_resume() const {}
  };

  Outcome abandon() {
    if (receive_) server_.lane_.cancel(*receive_);
    return (!receive_ || receive_->is_done()) && (!send_ || send_->is_done()) ? Outcome::finished : Outcome::blocked;
  }

  Awaiter until(std::function<bool()> condition) {
    is_ready_ = std::move(condition);
    return {*this};
  }

  Awaiter take(const Buffer& space) {
    if (!request_.is_whole) {
      server_.lane_.start(receive_.emplace(to_target(origin_, request_.tag), space));
      return until([this] { return receive_->is_done(); });
    }
    space.unpack(0, space.size, message_.data() + taken_);
    taken_ += space.size;
    return until([] { return true; });
  }

  Awaiter answer(const Buffer& data) {
    messaging::Send& send = send_.emplace(origin_, to_origin(server_.engine_.self(), request_.tag), data);
    if (!server_.lane_.try_send(origin_, send.envelope, data)) server_.lane_.start(send);
    return until([&send] { return send.is_done(); });
  }

  Task perform() {
    if (request_.kind == Request::Kind::find_key) return tell_key();
    if (request_.kind == Request::Kind::describe) return describe();
    return request_.kind >= Request::Kind::lock ? synchronize() : access();
  }

  Task tell_key() {
    const Key key = exposure_->find_key(request_.low);
    co_await answer(Buffer::of(key));
  }

  Task describe() { co_await answer(Buffer::of(exposure_->description)); }

  Task synchronize() {
    TicketLock& lock = exposure_->control.lock;
    bool is_granted = false;
    if (request_.kind == Request::Kind::lock) {
      const TicketLock::Ticket ticket = lock.ask(request_.mode);
      Control& own = exposure_->control;
      const LockWait wait(exposure_->controls, own, server_.engine_.node().self(), own, ticket);
      const messaging::Membership& membership = *exposure_->membership;
      co_await until([&] {
        is_granted = lock.is_granted(ticket);
        return is_granted || (membership.is_troubled() && membership.obstacle(messaging::any));
      });
    }
    if (request_.kind == Request::Kind::unlock)
      unlock_and_wake(exposure_->controls, exposure_->control, request_.mode, server_.engine_.node());
    const bool is_good = request_.kind == Request::Kind::lock ? is_granted : !exposure_->take_refusal(origin_);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    co_await answer(is_good ? Buffer::of(is_good) : Buffer());
  }

  // A refused request still takes its operand, and gives its answers.
  Task access() {
    std::optional<datatype::Layout> layout;
    if (request_.layout_size > 0) {
      std::vector<std::int64_t> numbers(request_.layout_size / sizeof(std::int64_t));
      co_await take(Buffer::of_all(numbers));
      layout.emplace(datatype::decode(numbers));
    }
    const bool is_allowed = exposure_->contains(request_.low, request_.high, !layout);
    if (!is_allowed && !request_.fetches() && !request_.is_confirmed) exposure_->note_refusal(origin_);
    const Place place{
        {request_.base, request_.length, layout ? &*layout : nullptr, request_.extent}, request_.low, request_.high};
    const Buffer target = is_allowed ? exposure_->resolve(place).located(server_.gpus_) : Buffer();
    if (request_.kind == Request::Kind::put) co_await take(target);
    if (request_.kind == Request::Kind::get) co_await answer(target);

    std::vector<std::byte> operand, before;
    for (std::int64_t position = 0; request_.is_accumulate() && position < request_.length;
         position += request_.piece) {
      const std::int64_t length = std::min(request_.piece, request_.length - position);
      operand.resize(request_.operand_size(length));
      before.resize(is_allowed && request_.fetches() ? length : 0);
      if (!operand.empty()) co_await take(Buffer::of_all(operand));
      if (is_allowed)
        apply(server_.engine_.node(), exposure_->control, request_.accumulate, target, position, length,
              Buffer::of_all(operand), Buffer::of_all(before));
      if (request_.fetches()) co_await answer(Buffer::of_all(before));
    }
    if (request_.is_confirmed) co_await answer(is_allowed ? Buffer::of(is_allowed) : Buffer());
  }

  Server& server_;
  const int origin_;
  const std::vector<std::byte> message_;
  std::size_t taken_ = sizeof(Request);
  Request request_;
  Exposure* exposure_;

  Task task_;
  std::coroutine_handle<> waiter_;
  std::function<bool()> is_ready_;
  std::optional<messaging::Send> send_;
  std::optional<messaging::Receive> receive_;
};

Server::Server(messaging::Engine& engine, datatype::Gpus& gpus)
    : engine_(engine), gpus_(gpus), lane_(engine.open_lane(service_context)) {
  if (!engine.progress_thread() && !engine.transports().simulation())
    fail(ErrorClass::other, "cannot start the thread that serves one-sided access");
  // A request counts against its origin's credit until it has begun, so a flood cannot pile up here.
  returns_credit = true;
  lane_.hand_over(request_envelope(0).context, *this);
  engine.add(*this, service_context);
}

Server::~Server() = default;

void Server::add(std::uint64_t window, Exposure& exposure, bool has_far_origins) {
  {
    const std::lock_guard lock(mutex_);
    exposures_[window] = &exposure;
  }
  engine_.count_far_windows(has_far_origins);
  engine_.go_on_in_background();
}

void Server::remove(std::uint64_t window, bool has_far_origins) {
  const std::lock_guard lock(mutex_);
  exposures_.erase(window);
  engine_.count_far_windows(-has_far_origins);
}

Exposure* Server::find(std::uint64_t window) {
  const std::lock_guard lock(mutex_);
  return exposures_.at(window);
}

void Server::take(messaging::Envelope envelope, const std::byte* bytes, std::int64_t size) {
  const std::lock_guard lock(arrivals_lock_);
  arrivals_.push_back({envelope.source(), {bytes, bytes + size}});
  has_arrivals_.store(true, std::memory_order_relaxed);
}

// Most requests end without a wait, and so never stay in a queue.
bool Server::start_arrivals() {
  if (!has_arrivals_.load(std::memory_order_relaxed)) return false;
  std::vector<Arrival> taken;
  {
    const std::lock_guard lock(arrivals_lock_);
    taken.swap(arrivals_);
    has_arrivals_.store(false, std::memory_order_relaxed);
  }
  for (auto& [origin, message] : taken) {
    lane_.return_credit(origin, std::ssize(message));
    std::list<Job> job;
    job.emplace_back(*this, origin, std::move(message));
    const bool is_lock = job.front().waits_for_lock();
    if ((!is_lock && queues_.contains(origin)) || job.front().advance() != Outcome::finished) {
      std::list<Job>& queue = is_lock ? lock_waiters_ : queues_[origin];
      queue.splice(queue.end(), job);
    }
  }
  return true;
}

messaging::Activity::Outcome Server::advance() {
  bool advanced = start_arrivals();
  const auto finishes = [&](Job& job) {
    const Outcome outcome = job.advance();
    advanced |= outcome != Outcome::blocked;
    return outcome == Outcome::finished;
  };
  for (auto queue = queues_.begin(); queue != queues_.end();) {
    std::list<Job>& jobs = queue->second;
    while (!jobs.empty() && finishes(jobs.front())) jobs.pop_front();
    queue = jobs.empty() ? queues_.erase(queue) : std::next(queue);
  }
  lock_waiters_.remove_if(finishes);
  return advanced ? Outcome::advanced : Outcome::blocked;
}

}  // namespace weft::remote
