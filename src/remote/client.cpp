#include "remote/client.hpp"

#include <algorithm>

namespace weft::remote {

Owner Target::owner() const {
  if (!is_described || is_opaque || (!key && !control)) return {rank, peer};
  if (!key) return {rank, peer, Owner::Shortcut::kernel, {}, control};
  const auto low = reinterpret_cast<std::uintptr_t>(base);
  return {rank, peer, Owner::Shortcut::known_key, {low, low + size, true, *key}};
}

Client::Client(Service& service, std::uint64_t window) : engine_(service.engine()), requester_(service, window) {}

AccessPtr Client::put(const Target& target, const Place& place, const Buffer& data) {
  return record(target, requester_.put(target.owner(), place, data));
}

AccessPtr Client::get(const Target& target, const Place& place, const Buffer& space) {
  return record(target, requester_.get(target.owner(), place, space));
}

// MPI lets any operation meet any other on one word, and no card has them all. So the target's CPU makes every one.
AccessPtr Client::accumulate(const Target& target, const Place& place, const Accumulate& accumulate,
                             const Buffer& operand, const Buffer& before) {
  return record(target, requester_.accumulate(target.owner(), place, accumulate, operand, before));
}

void Client::lock(const Target& target, LockMode mode) {
  const AccessPtr access = requester_.ask(target.owner(), Request::Kind::lock, mode);
  access->wait();
  if (access->was_refused())
    fail(ErrorClass::proc_failed, "rank {} cannot be locked, since a rank of the window has failed", target.rank);
}

void Client::unlock(const Target& target, LockMode mode) {
  std::exception_ptr failure;
  try {
    finish_here(&target);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  const AccessPtr access = requester_.ask(target.owner(), Request::Kind::unlock, mode);
  access->wait();
  {
    const std::lock_guard lock(mutex_);
    traffic_.erase(target.rank);
  }
  if (failure) std::rethrow_exception(failure);
  access->check();
}

// A long epoch forgets its accesses as they end.
AccessPtr Client::record(const Target& target, const Started& started) {
  constexpr std::size_t most_remembered = 256;
  if (!started.access && !started.needs_flush) return nullptr;
  const std::lock_guard lock(mutex_);
  Traffic& traffic = traffic_.try_emplace(target.rank, Traffic{&target}).first->second;
  traffic.needs_flush |= started.needs_flush;
  if (started.access) traffic.underway.push_back(started.access);
  while (traffic.underway.size() > most_remembered && traffic.underway.front()->is_over()) {
    const AccessPtr oldest = std::move(traffic.underway.front());
    traffic.underway.pop_front();
    oldest->check();
  }
  return started.access;
}

// Accesses stay listed until they are done, since another thread may be finishing them too.
void Client::finish(const Target* target, bool reaches_target) {
  std::vector<AccessPtr> awaited;
  const auto each = [&](auto visit) {
    const std::lock_guard lock(mutex_);
    auto [next, end] = target ? traffic_.equal_range(target->rank) : std::pair(traffic_.begin(), traffic_.end());
    while (next != end) {
      visit(next->second);
      next = next->second.underway.empty() && !next->second.needs_flush ? traffic_.erase(next) : std::next(next);
    }
  };
  each([&](Traffic& traffic) {
    if (reaches_target && std::exchange(traffic.needs_flush, false))
      traffic.underway.push_back(requester_.ask(traffic.target->owner(), Request::Kind::flush));
    awaited.insert(awaited.end(), traffic.underway.begin(), traffic.underway.end());
  });
  if (awaited.empty()) return;
  wait_for_all(engine_, awaited);
  std::ranges::sort(awaited);
  each([&](Traffic& traffic) {
    std::erase_if(traffic.underway,
                  [&](const AccessPtr& access) { return std::ranges::binary_search(awaited, access); });
  });
  for (const AccessPtr& access : awaited) access->check();
}

}  // namespace weft::remote
