#include "messaging/incoming.hpp"

#include <algorithm>
#include <cassert>

#include "datatype/gpu/pipeline.hpp"

namespace weft::messaging {

Incoming::Incoming(Outbox& outbox) : outbox_(outbox) {}
Incoming::~Incoming() = default;

OperationId Incoming::expect(int peer, Receive& receive, std::int64_t length) {
  assert(length > 0 && length <= receive.space.size);
  const OperationId id = entries_.add({peer, &receive, receive.space, length, length});
  missing_bytes_ += length;
  receive.add(1);
  return id;
}

OperationId Incoming::expect_in_buffer(int peer, std::int64_t length) {
  auto buffer = std::make_unique_for_overwrite<std::byte[]>(length);
  const Buffer space = Buffer::contiguous(buffer.get(), length);
  buffered_bytes_ += length;
  missing_bytes_ += length;
  return entries_.add({peer, nullptr, space, length, length, std::move(buffer)});
}

void Incoming::claim(OperationId id, Receive& receive) {
  assert(!entries_[id].receive);
  entries_[id].receive = &receive;
  receive.add(1);
  count(id, 0);
}

void Incoming::discard(OperationId id) {
  entries_[id].is_discarded = true;
  count(id, 0);
}

void Incoming::end_transfer(OperationId id, std::int64_t length) {
  entries_[id].in_transfer -= length;
  count(id, length);
}

void Incoming::lose(int peer) {
  for (const OperationId id :
       entries_.find_all([peer](const Entry& entry) { return entry.peer == peer && entry.missing > 0; })) {
    Entry& entry = entries_[id];
    entry.is_lost = true;
    count(id, entry.missing - entry.in_transfer);
  }
}

void Incoming::write(OperationId id, std::int64_t position, const std::byte* bytes, std::int64_t length) {
  Entry& entry = entries_[id];
  assert(position + length <= entry.space.size);
  if (entry.space.device()) {
    if (!entry.upload) entry.upload = std::make_shared<datatype::Upload>(entry.space, position, entry.length);
    assert(entry.upload->position() == position);
    entry.upload->write(bytes, length);
  } else {
    entry.space.unpack(position, length, bytes);
  }
  count(id, length);
}

void Incoming::count(OperationId id, std::int64_t length) {
  Entry& entry = entries_[id];
  assert(length <= entry.missing && "no byte comes twice");
  missing_bytes_ -= length;
  if ((entry.missing -= length) > 0 || (!entry.receive && !entry.is_discarded)) return;
  Receive* const receive = entry.receive;
  if (entry.buffer) buffered_bytes_ -= entry.space.size;
  if (receive && entry.is_lost)
    receive->spoil(Ending::peer_failed);
  else if (receive && entry.buffer && receive->space.device())
    upload(*receive, entry.buffer.get(), std::min(entry.space.size, receive->space.size));
  else if (receive && entry.buffer)
    receive->space.unpack(0, std::min(entry.space.size, receive->space.size), entry.buffer.get());
  if (receive && entry.upload) hold_until_landed(*receive);
  entries_.take(id);
  if (receive) receive->count(1);
}

void Incoming::upload(Receive& receive, const std::byte* bytes, std::int64_t length) {
  datatype::Upload(receive.space, 0, length).write(bytes, length);
  hold_until_landed(receive);
}

// The chunks go back at once, since their number is bounded only while they are spares.
void Incoming::hold_until_landed(Receive& receive) {
  receive.add(1);
  const auto landing = std::make_shared<memory::gpu::Milestone>(datatype::Gpu::of(receive.space)->context);
  outbox_.poll_until([&receive, landing] {
    if (!landing->is_reached()) return false;
    receive.count(1);
    return true;
  });
}

}  // namespace weft::messaging
