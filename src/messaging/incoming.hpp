// Messages whose bytes are on their way here. They go straight to a receive, or to an unexpected buffer until one
// claims them.
#pragma once

#include "base/id_table.hpp"
#include "messaging/outbox.hpp"

namespace weft::datatype {
class Upload;
}

namespace weft::messaging {

// A receive that is given to it counts one more unit, which is done when the receive has its bytes.
class Incoming {
 public:
  explicit Incoming(Outbox& outbox);
  ~Incoming();

  // For at least one byte, which all fit.
  OperationId expect(int peer, Receive& receive, std::int64_t length);
  OperationId expect_in_buffer(int peer, std::int64_t length);
  // One of these for each buffer, before or after it has filled.
  void claim(OperationId id, Receive& receive);
  void discard(OperationId id);

  // For bytes that are all here, and a receive that is on a GPU.
  void upload(Receive& receive, const std::byte* bytes, std::int64_t length);

  // Where the bytes go.
  const Buffer& space_of(OperationId id) { return entries_[id].space; }
  // Bytes for a GPU must come in order.
  void write(OperationId id, std::int64_t position, const std::byte* bytes, std::int64_t length);
  // For bytes that have been put in place in another way. The id ends with the last, unless it is still to be claimed.
  void count(OperationId id, std::int64_t length);
  // For bytes that an endpoint puts in place. Their memory is in its hands until then, even if the peer fails.
  void begin_transfer(OperationId id, std::int64_t length) { entries_[id].in_transfer += length; }
  void end_transfer(OperationId id, std::int64_t length);
  // The receives that lack bytes from the peer fail.
  void lose(int peer);

  // Whether no bytes are still to come.
  bool is_idle() const { return missing_bytes_ == 0; }
  std::int64_t buffered_bytes() const { return buffered_bytes_; }

 private:
  struct Entry {
    int peer;
    Receive* receive;
    Buffer space;
    std::int64_t length, missing;
    std::unique_ptr<std::byte[]> buffer;
    std::shared_ptr<datatype::Upload> upload;
    std::int64_t in_transfer = 0;  // of the missing bytes
    bool is_lost = false, is_discarded = false;
  };

  void hold_until_landed(Receive& receive);

  Outbox& outbox_;
  IdTable<Entry> entries_;
  std::int64_t missing_bytes_ = 0, buffered_bytes_ = 0;
};

}  // namespace weft::messaging
