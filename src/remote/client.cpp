#include "remote/client.hpp"

#include <algorithm>
#include <span>

#include "datatype/layout_coding.hpp"

namespace weft::remote {
namespace {

// A target holds one piece of an update at a time.
constexpr std::int64_t largest_piece = 256 * 1024;
// An origin that never waits must still move its earlier accesses along, and may not pile them up.
constexpr unsigned polling_period = 32;
constexpr std::size_t most_underway = 256;

}  // namespace

Client::Client(Service& service, std::uint64_t segment)
    : service_(service), engine_(service.engine()), lane_(engine_.open_lane(service_context)), segment_(segment) {}

AccessPtr Client::put(const Part& part, const Place& place, const Buffer& data) {
  if (auto access = try_without_target(Direction::write, part, place, data)) return *access;
  return submit(part, request_for(Request::Kind::put, place), place, data, {});
}

AccessPtr Client::get(const Part& part, const Place& place, const Buffer& space) {
  if (auto access = try_without_target(Direction::read, part, place, space)) return *access;
  return submit(part, request_for(Request::Kind::get, place), place, {}, space);
}

// The target's CPU makes every update, since a network card's atomics are not atomic with it.
AccessPtr Client::update(const Part& part, const Place& place, const Update& update, const Buffer& operand,
                         const Buffer& before) {
  Request request = request_for(before.size > 0 ? Request::Kind::fetch_and_update : Request::Kind::update, place);
  request.update = update;
  if (!operand.layout && !before.layout)
    request.piece = std::min(request.length, largest_piece / update.element_size * update.element_size);
  return submit(part, request, place, operand, before);
}

void Client::lock(const Part& part, LockMode mode) { ask(part, Request::Kind::lock, mode)->wait(); }

void Client::unlock(const Part& part, LockMode mode) {
  std::exception_ptr failure;
  try {
    finish_here(&part);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  const AccessPtr access = ask(part, Request::Kind::unlock, mode);
  access->wait();
  {
    const std::lock_guard lock(mutex_);
    traffic_.erase(part.rank);
  }
  if (failure) std::rethrow_exception(failure);
  access->check();
}

Request Client::request_for(Request::Kind kind, const Place& place) {
  return {.segment = segment_,
          .kind = kind,
          .tag = service_.next_tag(),
          .base = place.data.base,
          .low = place.low,
          .high = place.high,
          .length = place.data.size,
          .extent = place.data.extent,
          .piece = place.data.size};
}

std::optional<AccessPtr> Client::try_without_target(Direction direction, const Part& part, const Place& place,
                                                    const Buffer& here) {
  const Buffer& there = place.data;
  if (part.is_opaque || !there.is_contiguous() || !here.is_contiguous()) return std::nullopt;
  if (part.key) {
    AccessPtr access = new_access(part, 0);
    const transport::ofi::MemoryKey key{part.key->key, part.key->address + (there.base - part.base)};
    access->start({direction, part.peer, here.base, key, there.size});
    record(part, access, false);
    return access;
  }
  // A system call takes longer than a small request.
  if (!part.control || there.size < largest_request) return std::nullopt;
  transport::shm::KernelCopy& kernel = engine_.kernel();
  const int resident = engine_.node().placement().resident_of(part.peer);
  const bool is_copied = kernel.reaches(resident) &&
                         (direction == Direction::read ? kernel.read(resident, here.base, there.base, there.size)
                                                       : kernel.write(resident, here.base, there.base, there.size));
  return is_copied ? std::optional(AccessPtr()) : std::nullopt;
}

AccessPtr Client::submit(const Part& part, Request request, const Place& place, const Buffer& operand,
                         const Buffer& space) {
  std::vector<std::int64_t> layout;
  if (place.data.layout) layout = datatype::encode(*place.data.layout);
  const Buffer description = Buffer::of_all(layout);
  const std::int64_t operand_start = sizeof request + description.size;
  const std::int64_t whole_size = operand_start + request.operand_size(request.length);
  request.layout_size = description.size;
  request.is_whole = whole_size <= largest_request;

  std::array<std::byte, largest_request> message;
  std::memcpy(message.data(), &request, sizeof request);
  if (request.is_whole) {
    description.pack(0, description.size, message.data() + sizeof request);
    operand.pack(0, whole_size - operand_start, message.data() + operand_start);
  }
  post(part, Buffer::contiguous(message.data(), request.is_whole ? whole_size : sizeof request));

  const AccessPtr access = request.is_whole && !request.fetches() ? nullptr : new_access(part, request.tag);
  if (!request.is_whole && !layout.empty()) access->send_layout(std::move(layout));
  for (std::int64_t position = 0; access && position < request.length; position += request.piece) {
    const std::int64_t length = std::min(request.piece, request.length - position);
    if (request.fetches()) access->receive(space.part(position, length));
    if (!request.is_whole && request.operand_size(length) > 0) access->send(operand.part(position, length));
  }
  record(part, access, !request.fetches());
  return access;
}

AccessPtr Client::ask(const Part& part, Request::Kind kind, LockMode mode) {
  const Request request{.segment = segment_, .kind = kind, .mode = mode, .tag = service_.next_tag()};
  post(part, Buffer::of(request));
  AccessPtr access = new_access(part, request.tag);
  access->receive_confirmation();
  return access;
}

// A request that was only offered would hold up the target's other origins, so it waits here for credit.
void Client::post(const Part& part, const Buffer& message) {
  const auto has_left = [&] { return lane_.try_send(part.peer, to_target(engine_.self(), request_tag), message); };
  if (has_left()) return;
  Reminder reminder(engine_.node(), part.peer);
  engine_.wait(service_context, [&] { return has_left() || (reminder.ring_if_due(), false); });
}

AccessPtr Client::new_access(const Part& part, int tag) {
  return std::make_shared<Access>(engine_, lane_, part.peer, part.rank, tag);
}

void Client::record(const Part& part, const AccessPtr& access, bool needs_flush) {
  const std::lock_guard lock(mutex_);
  Traffic& traffic = traffic_.try_emplace(part.rank, Traffic{&part}).first->second;
  traffic.needs_flush |= needs_flush;
  if (access) traffic.underway.push_back(access);
  if (++accesses_ % polling_period == 0) engine_.serve(service_context);
  if (traffic.underway.size() <= most_underway) return;
  const AccessPtr oldest = std::move(traffic.underway.front());
  oldest->wait();
  traffic.underway.pop_front();
  oldest->check();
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
      traffic.underway.push_back(ask(*traffic.part, Request::Kind::flush));
    awaited.insert(awaited.end(), traffic.underway.begin(), traffic.underway.end());
  });
  if (awaited.empty()) return;
  // All the targets are reminded at once.
  std::span<AccessPtr> unfinished = awaited;
  engine_.wait(service_context, [&] {
    unfinished = {std::partition(unfinished.begin(), unfinished.end(), std::mem_fn(&Access::is_done)),
                  unfinished.end()};
    return unfinished.empty();
  });
  std::ranges::sort(awaited);
  each([&](Traffic& traffic) {
    std::erase_if(traffic.underway,
                  [&](const AccessPtr& access) { return std::ranges::binary_search(awaited, access); });
  });
  for (const AccessPtr& access : awaited) access->check();
}

}  // namespace weft::remote
