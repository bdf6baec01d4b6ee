// Memory that the CPU cannot touch. Each of these has finished when it returns.
#pragma once

#include "datatype/buffer.hpp"

namespace weft::datatype {

class Device {
 public:
  // Between packed bytes [position, position + length) of a buffer on this device, and host memory.
  virtual void pack(const Buffer& data, std::int64_t position, std::int64_t length, std::byte* packed) = 0;
  virtual void unpack(const Buffer& space, std::int64_t position, std::int64_t length, const std::byte* packed) = 0;
  // Both buffers are on this device. Returns false, having done nothing, if the bytes must go through the host.
  virtual bool copy(const Buffer& from, const Buffer& to) = 0;
  // For the start of a message, before any lock is taken. A send waits for the program's earlier work; a receive does
  // not.
  virtual void prepare_send(const Buffer& data) = 0;
  virtual void prepare_receive(const Buffer& space) = 0;

 protected:
  ~Device() = default;
};

}  // namespace weft::datatype
