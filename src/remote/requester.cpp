#include "remote/requester.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>

#include "datatype/layout_coding.hpp"

namespace weft::remote {
namespace {

// Every transport takes this much at once.
constexpr std::int64_t largest_small_request = 1024;
// A target holds one piece of an update at a time.
constexpr std::int64_t largest_piece = 256 * 1024;

}  // namespace

Requester::Requester(Service& service, std::uint64_t window)
    : service_(service),
      engine_(service.engine()),
      lane_(engine_.open_lane(service_context)),
      window_(window),
      has_rma_(lane_.has_rma()) {}

Started Requester::put(const Owner& target, const Place& place, const Buffer& data, bool is_confirmed) {
  if (auto access = try_shortcut(Direction::put, target, place.data, data)) return {std::move(*access)};
  return submit(target, request_for(Request::Kind::put, place, is_confirmed), place, data, {});
}

Started Requester::get(const Owner& target, const Place& place, const Buffer& space) {
  if (auto access = try_shortcut(Direction::get, target, place.data, space)) return {std::move(*access)};
  return submit(target, request_for(Request::Kind::get, place, false), place, {}, space);
}

Started Requester::accumulate(const Owner& target, const Place& place, const Accumulate& accumulate,
                              const Buffer& operand, const Buffer& before, bool is_confirmed) {
  Request request = before.size > 0 ? request_for(Request::Kind::get_accumulate, place, false)
                                    : request_for(Request::Kind::accumulate, place, is_confirmed);
  request.accumulate = accumulate;
  if (!operand.layout && !before.layout)
    request.piece = std::min(request.length, largest_piece / accumulate.element_size * accumulate.element_size);
  return submit(target, request, place, operand, before);
}

AccessPtr Requester::accumulate_by_card(const Owner& target, std::uintptr_t address, transport::AtomicAccess atomic) {
  const Key key = key_for(target, address);
  if (!key.is_registered) return nullptr;
  atomic.peer = target.peer;
  atomic.there = key.at(address);
  AccessPtr access = new_access(target, 0);
  access->start(atomic);
  service_.throttle.admit(access);
  return access;
}

std::optional<AccessPtr> Requester::try_shortcut(Direction direction, const Owner& target, const Buffer& there,
                                                 const Buffer& here) {
  if (target.shortcut == Owner::Shortcut::none || !there.is_contiguous() || !here.is_contiguous()) return std::nullopt;
  if (target.shortcut != Owner::Shortcut::kernel) {
    AccessPtr access =
        try_rma(direction, target, reinterpret_cast<std::uintptr_t>(there.base), here.part(0, there.size));
    return access ? std::optional(std::move(access)) : std::nullopt;
  }
  // A system call takes longer than a small request.
  if (there.size < largest_request) return std::nullopt;
  transport::shm::KernelCopy& kernel = engine_.kernel();
  const int local_rank = engine_.node().placement().local_rank_of(target.peer);
  std::atomic<int>& underway = engine_.node().local_rank(engine_.node().self()).copies_underway;
  ++underway;
  const bool is_copied = !target.control->is_abandoned && !engine_.node().has_failed(local_rank) &&
                         kernel.reaches(local_rank) &&
                         (direction == Direction::get ? kernel.read(local_rank, here.base, there.base, there.size)
                                                      : kernel.write(local_rank, here.base, there.base, there.size));
  --underway;
  return is_copied ? std::optional(AccessPtr()) : std::nullopt;
}

// The bytes may lie under several keys. Nothing is started unless all are registered.
AccessPtr Requester::try_rma(Direction direction, const Owner& target, std::uintptr_t first, const Buffer& here) {
  const std::uintptr_t end = first + here.size;
  for (std::uintptr_t address = first; address < end;) {
    const Key key = key_for(target, address);
    if (!key.is_registered) return nullptr;
    address = key.high;
  }
  AccessPtr access = new_access(target, 0);
  for (std::uintptr_t address = first; address < end;) {
    const Key key = key_for(target, address);
    const auto length = static_cast<std::int64_t>(std::min(end, key.high) - address);
    access->start(
        transport::RemoteAccess{direction, target.peer, {here.base + (address - first), length}, key.at(address)});
    address += length;
  }
  service_.throttle.admit(access);
  return access;
}

Key Requester::key_for(const Owner& target, std::uintptr_t address) {
  if (target.shortcut == Owner::Shortcut::known_key) {
    assert(target.key.covers(address));
    return target.key;
  }
  if (const auto known = keys_.find(target.peer, address)) return *known;
  const Request request{.window = window_, .kind = Request::Kind::find_key, .tag = service_.next_tag(), .low = address};
  post(target.peer, Buffer::of(request));
  Key key{};
  const AccessPtr access = new_access(target, request.tag);
  access->receive(Buffer::of(key));
  access->wait();
  if (key.covers(address)) keys_.add(target.peer, key);
  return key;
}

Description Requester::describe(const Owner& target) {
  const Request request{.window = window_, .kind = Request::Kind::describe, .tag = service_.next_tag()};
  post(target.peer, Buffer::of(request));
  Description description;
  const AccessPtr access = new_access(target, request.tag);
  access->receive(Buffer::of(description));
  access->wait();
  access->check();
  return description;
}

Request Requester::request_for(Request::Kind kind, const Place& place, bool is_confirmed) {
  return {.window = window_,
          .kind = kind,
          .is_confirmed = is_confirmed,
          .tag = service_.next_tag(),
          .base = place.data.base,
          .low = place.low,
          .high = place.high,
          .length = place.data.size,
          .extent = place.data.extent,
          .piece = place.data.size};
}

Started Requester::submit(const Owner& target, Request request, const Place& place, const Buffer& operand,
                          const Buffer& space) {
  std::vector<std::int64_t> layout;
  if (place.data.layout) layout = datatype::encode(*place.data.layout);
  const Buffer description = Buffer::of_all(layout);
  const std::int64_t operand_start = sizeof request + description.size;
  const std::int64_t whole_size = operand_start + request.operand_size(request.length);
  request.layout_size = description.size;
  request.is_whole = whole_size <= largest_small_request ||
                     whole_size <= std::min(largest_request, lane_.largest_instant(target.peer));

  std::array<std::byte, largest_request> message;
  std::memcpy(message.data(), &request, sizeof request);
  if (request.is_whole) {
    description.pack(0, description.size, message.data() + sizeof request);
    operand.pack(0, whole_size - operand_start, message.data() + operand_start);
  }
  post(target.peer, Buffer::contiguous(message.data(), request.is_whole ? whole_size : sizeof request));

  const AccessPtr access =
      request.is_whole && !request.fetches() && !request.is_confirmed ? nullptr : new_access(target, request.tag);
  if (!request.is_whole && !layout.empty()) access->send_layout(std::move(layout));
  for (std::int64_t position = 0; access && position < request.length; position += request.piece) {
    const std::int64_t length = std::min(request.piece, request.length - position);
    if (request.fetches()) access->receive(space.part(position, length));
    if (!request.is_whole && request.operand_size(length) > 0) access->send(operand.part(position, length));
  }
  if (request.is_confirmed) access->receive_confirmation();
  service_.throttle.admit(access);
  return {access, !request.fetches() && !request.is_confirmed};
}

AccessPtr Requester::ask(const Owner& target, Request::Kind kind, LockMode mode) {
  const int tag = kind == Request::Kind::lock ? static_cast<int>(syscall(SYS_gettid)) : service_.next_tag();
  assert((tag < first_ordered_tag) == (kind == Request::Kind::lock));
  const Request request{.window = window_, .kind = kind, .mode = mode, .tag = tag};
  post(target.peer, Buffer::of(request));
  AccessPtr access = new_access(target, request.tag);
  access->receive_confirmation();
  return access;
}

// A request whose bytes came later could be overtaken by the next, so it waits here for credit.
void Requester::post(int peer, const Buffer& message) {
  const auto has_left = [&] {
    return lane_.try_send(peer, request_envelope(engine_.self()), message) || engine_.failures().has(peer);
  };
  if (has_left()) return;
  Reminder reminder(engine_.node(), peer);
  engine_.wait(service_context, [&] {
    if (has_left()) return true;
    reminder.ring_if_due();
    return false;
  });
}

AccessPtr Requester::new_access(const Owner& target, int tag) {
  return std::make_shared<Access>(engine_, lane_, target.peer, target.rank, tag);
}

}  // namespace weft::remote
