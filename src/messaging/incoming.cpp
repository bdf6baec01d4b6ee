#include "messaging/incoming.hpp"

#include <algorithm>
#include <cassert>

#include "datatype/gpu/pipeline.hpp"

namespace weft::messaging {

Incoming::Incoming() = default;
Incoming::~Incoming() = default;

OperationId Incoming::expect(Receive& receive, std::int64_t length) {
  assert(length > 0 && length <= receive.space.size);
  const OperationId id = entries_.add({&receive, receive.space, length});
  missing_bytes_ += length;
  receive.add(1);
  return id;
}

OperationId Incoming::expect_in_buffer(std::int64_t length) {
  auto buffer = std::make_unique_for_overwrite<std::byte[]>(length);
  const Buffer space = Buffer::contiguous(buffer.get(), length);
  buffered_bytes_ += length;
  missing_bytes_ += length;
  return entries_.add({nullptr, space, length, std::move(buffer)});
}

void Incoming::claim(OperationId id, Receive& receive) {
  assert(!entries_[id].receive);
  entries_[id].receive = &receive;
  receive.add(1);
  count(id, 0);
}

void Incoming::write(OperationId id, std::int64_t position, const std::byte* bytes, std::int64_t length) {
  Entry& entry = entries_[id];
  assert(position + length <= entry.space.size);
  if (entry.space.device()) {
    if (!entry.upload) entry.upload = std::make_unique<datatype::Upload>(entry.space, 0, entry.missing);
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
  if ((entry.missing -= length) > 0 || !entry.receive) return;
  Receive& receive = *entry.receive;
  if (entry.buffer) {
    buffered_bytes_ -= entry.space.size;
    receive.space.unpack(0, std::min(entry.space.size, receive.space.size), entry.buffer.get());
  }
  entries_.take(id);
  receive.count(1);
}

}  // namespace weft::messaging
