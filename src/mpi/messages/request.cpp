#include "mpi/messages/request.hpp"

#include <algorithm>

namespace weft::mpi {

void fail_request_over() { fail(ErrorClass::request, "the request has already been completed or freed"); }

Failure failure_of(const Request& request, const std::exception& error) {
  Failure failure = describe(error);
  if (!failure.owner) failure.owner = request.comm;
  return failure;
}

Requests::Requests(ObjectTable& table, messaging::Engine& engine) : table_(table), engine_(engine) {
  for (auto& pool : pools_) pool = std::make_unique<Pool>(engine.is_threaded());
  already_done_ = &take({});
  already_done_->operation = new (already_done_->storage_.data()) Operation;
  already_done_->is_active = true;
}

void Requests::allow_threads() {
  std::array<Lock*, transport::lane_count> locks;
  std::ranges::transform(pools_, locks.begin(), [](const auto& pool) { return &pool->lock; });
  Lock::enable(locks);
}

void Requests::remove_request(Request& request) { table_.drop_user_reference(request); }

Request& Requests::add_request(Pool& pool) {
  const auto request = std::make_shared<Request>();
  table_.add_user_reference(*request);
  --pool.room;
  return *request;
}

void Requests::free_spares(messaging::Context context) {
  Pool& pool = *pools_[context.lane()];
  const std::lock_guard lock(pool.lock);
  for (; pool.first; ++pool.room) remove_request(*std::exchange(pool.first, pool.first->next_));
}

bool Requests::try_recycle(const Abandoned& entry) {
  if (!entry.second->is_done()) return false;
  entry.first->operation = entry.second;
  recycle(*entry.first);
  return true;
}

void Requests::sweep() {
  std::erase_if(abandoned_, [this](const Abandoned& entry) { return try_recycle(entry); });
  next_sweep_ = 2 * abandoned_.size();
}

void Requests::recycle_abandoned() {
  const std::lock_guard lock(abandoned_mutex_);
  sweep();
}

// Operations mostly end in order. Those behind one that does not are swept whenever the list has doubled.
void Requests::abandon(Request& request) {
  const bool is_done = request.operation->is_done();
  if (is_done) recycle(request);
  const std::lock_guard lock(abandoned_mutex_);
  while (!abandoned_.empty() && try_recycle(abandoned_.front())) abandoned_.pop_front();
  next_sweep_ = std::min(next_sweep_, 2 * abandoned_.size());
  if (is_done) return;
  request.plain_receive = nullptr;
  abandoned_.emplace_back(&request, std::exchange(request.operation, nullptr));
  if (abandoned_.size() >= next_sweep_) sweep();
}

bool Requests::has_abandoned(const std::function<bool(const Communicator&)>& chosen) {
  const std::lock_guard lock(abandoned_mutex_);
  return std::ranges::any_of(abandoned_, [&](const auto& entry) {
    return entry.first->comm && chosen(*entry.first->comm) && !entry.second->is_done() &&
           !(entry.first->is_troubled() && entry.second->face_trouble());
  });
}

}  // namespace weft::mpi
