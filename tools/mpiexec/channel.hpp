#pragma once

#include <fcntl.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace weft::tools {

struct Channel {
  Descriptor reader, writer;
};

inline Channel make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

inline Descriptor duplicate(int descriptor) {
  Descriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!copy.is_open()) fail_with_errno("copy a descriptor");
  return copy;
}

// Only for a descriptor that no other process uses.
inline Descriptor nonblocking(Descriptor descriptor) {
  fcntl(descriptor.number(), F_SETFL, O_NONBLOCK);
  return descriptor;
}

}  // namespace weft::tools
