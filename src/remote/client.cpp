#include "remote/client.hpp"

#include <algorithm>
#include <span>

namespace weft::remote {
namespace {

// An origin that never waits must still move its earlier accesses along, and may not pile them up.
constexpr unsigned polling_period = 32;
constexpr std::size_t most_underway = 256;

}  // namespace

Client::Client(Service& service, std::uint64_t segment) : engine_(service.engine()), requester_(service, segment) {}

AccessPtr Client::put(const Part& part, const Place& place, const Buffer& data) {
  if (auto access = try_without_target(Direction::put, part, place, data)) return *access;
  return record(part, requester_.put(part.target(), place, data), true);
}

AccessPtr Client::get(const Part& part, const Place& place, const Buffer& space) {
  if (auto access = try_without_target(Direction::get, part, place, space)) return *access;
  return record(part, requester_.get(part.target(), place, space), false);
}

AccessPtr Client::update(const Part& part, const Place& place, const Update& update, const Buffer& operand,
                         const Buffer& before) {
  return record(part, requester_.update(part.target(), place, update, operand, before), before.size == 0);
}

void Client::lock(const Part& part, LockMode mode) { requester_.ask(part.target(), Request::Kind::lock, mode)->wait(); }

void Client::unlock(const Part& part, LockMode mode) {
  std::exception_ptr failure;
  try {
    finish_here(&part);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  const AccessPtr access = requester_.ask(part.target(), Request::Kind::unlock, mode);
  access->wait();
  {
    const std::lock_guard lock(mutex_);
    traffic_.erase(part.rank);
  }
  if (failure) std::rethrow_exception(failure);
  access->check();
}

std::optional<AccessPtr> Client::try_without_target(Direction direction, const Part& part, const Place& place,
                                                    const Buffer& here) {
  const Buffer& there = place.data;
  if (part.is_opaque || !there.is_contiguous() || !here.is_contiguous()) return std::nullopt;
  if (part.key) {
    AccessPtr access = requester_.new_access(part.target(), 0);
    access->start({direction, part.peer, {here.base, there.size}, part.key->at(there.base - part.base)});
    return record(part, access, false);
  }
  // A system call takes longer than a small request.
  if (!part.control || there.size < largest_request) return std::nullopt;
  transport::shm::KernelCopy& kernel = engine_.kernel();
  const int resident = engine_.node().placement().resident_of(part.peer);
  const bool is_copied = kernel.reaches(resident) &&
                         (direction == Direction::get ? kernel.read(resident, here.base, there.base, there.size)
                                                      : kernel.write(resident, here.base, there.base, there.size));
  return is_copied ? std::optional(AccessPtr()) : std::nullopt;
}

AccessPtr Client::record(const Part& part, AccessPtr access, bool needs_flush) {
  const std::lock_guard lock(mutex_);
  Traffic& traffic = traffic_.try_emplace(part.rank, Traffic{&part}).first->second;
  traffic.needs_flush |= needs_flush;
  if (access) traffic.underway.push_back(access);
  if (++accesses_ % polling_period == 0) engine_.serve(service_context);
  if (traffic.underway.size() <= most_underway) return access;
  const AccessPtr oldest = std::move(traffic.underway.front());
  oldest->wait();
  traffic.underway.pop_front();
  oldest->check();
  return access;
}

// Accesses stay listed until they are done, since another thread may be finishing them too.
void Client::finish(const Part* part, bool reaches_target) {
  std::vector<AccessPtr> awaited;
  const auto each = [&](auto visit) {
    const std::lock_guard lock(mutex_);
    auto [next, end] = part ? traffic_.equal_range(part->rank) : std::pair(traffic_.begin(), traffic_.end());
    while (next != end) {
      visit(next->second);
      next = next->second.underway.empty() && !next->second.needs_flush ? traffic_.erase(next) : std::next(next);
    }
  };
  each([&](Traffic& traffic) {
    if (reaches_target && std::exchange(traffic.needs_flush, false))
      traffic.underway.push_back(requester_.ask(traffic.part->target(), Request::Kind::flush));
    awaited.insert(awaited.end(), traffic.underway.begin(), traffic.underway.end());
  });
  if (awaited.empty()) return;
  // All the targets are reminded at once.
  std::span<AccessPtr> unfinished = awaited;
  engine_.wait(
      service_context,
      [&] {
        unfinished = {std::partition(unfinished.begin(), unfinished.end(), std::mem_fn(&Access::is_done)),
                      unfinished.end()};
        return unfinished.empty();
      },
      [&](diagnosis::Needs& needs) { unfinished.front()->explain(needs); });
  std::ranges::sort(awaited);
  each([&](Traffic& traffic) {
    std::erase_if(traffic.underway,
                  [&](const AccessPtr& access) { return std::ranges::binary_search(awaited, access); });
  });
  for (const AccessPtr& access : awaited) access->check();
}

}  // namespace weft::remote
