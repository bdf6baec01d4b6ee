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

Requester::Requester(Service& service, std::uint64_t segment)
    : service_(service), engine_(service.engine()), lane_(engine_.open_lane(service_context)), segment_(segment) {}

AccessPtr Requester::put(Target target, const Place& place, const Buffer& data, bool is_confirmed) {
  return submit(target, request_for(Request::Kind::put, place, is_confirmed), place, data, {});
}

AccessPtr Requester::get(Target target, const Place& place, const Buffer& space) {
  return submit(target, request_for(Request::Kind::get, place, false), place, {}, space);
}

// The target's CPU makes every update, since a network card's atomics are not atomic with it.
AccessPtr Requester::update(Target target, const Place& place, const Update& update, const Buffer& operand,
                            const Buffer& before, bool is_confirmed) {
  Request request = before.size > 0 ? request_for(Request::Kind::fetch_and_update, place, false)
                                    : request_for(Request::Kind::update, place, is_confirmed);
  request.update = update;
  if (!operand.layout && !before.layout)
    request.piece = std::min(request.length, largest_piece / update.element_size * update.element_size);
  return submit(target, request, place, operand, before);
}

Request Requester::request_for(Request::Kind kind, const Place& place, bool is_confirmed) {
  return {.segment = segment_,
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

AccessPtr Requester::submit(Target target, Request request, const Place& place, const Buffer& operand,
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
  return access;
}

AccessPtr Requester::ask(Target target, Request::Kind kind, LockMode mode) {
  const int tag = kind == Request::Kind::lock ? static_cast<int>(syscall(SYS_gettid)) : service_.next_tag();
  assert(tag != request_tag && (tag < first_ordered_tag) == (kind == Request::Kind::lock));
  const Request request{.segment = segment_, .kind = kind, .mode = mode, .tag = tag};
  post(target.peer, Buffer::of(request));
  AccessPtr access = new_access(target, request.tag);
  access->receive_confirmation();
  return access;
}

// A request that was only offered would hold up the target's other origins, so it waits here for credit.
void Requester::post(int peer, const Buffer& message) {
  const auto has_left = [&] { return lane_.try_send(peer, to_target(engine_.self(), request_tag), message); };
  if (has_left()) return;
  Reminder reminder(engine_.node(), peer);
  engine_.wait(service_context, [&] {
    if (has_left()) return true;
    reminder.ring_if_due();
    return false;
  });
}

AccessPtr Requester::new_access(Target target, int tag) {
  return std::make_shared<Access>(engine_, lane_, target.peer, target.rank, tag);
}

}  // namespace weft::remote
