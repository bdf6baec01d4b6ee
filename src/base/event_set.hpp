#pragma once

#include <sys/epoll.h>

#include <array>
#include <vector>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace weft {

// Descriptors that are watched for input. The set is itself readable when one of them is.
class EventSet {
 public:
  EventSet() : set_(epoll_create1(EPOLL_CLOEXEC)) {
    if (!set_.is_open()) fail_with_errno("watch descriptors");
  }

  int descriptor() const { return set_.number(); }

  void add(int descriptor) const {
    epoll_event event{EPOLLIN, {.fd = descriptor}};
    if (epoll_ctl(set_.number(), EPOLL_CTL_ADD, descriptor, &event) != 0) fail_with_errno("watch a descriptor");
  }
  // Until it has been reported once, or is paused. It need not have been added.
  void watch_once(int descriptor) const {
    epoll_event event{EPOLLIN | EPOLLONESHOT, {.fd = descriptor}};
    if (epoll_ctl(set_.number(), EPOLL_CTL_MOD, descriptor, &event) != 0 &&
        epoll_ctl(set_.number(), EPOLL_CTL_ADD, descriptor, &event) != 0)
      fail_with_errno("watch a descriptor");
  }
  void pause(int descriptor) const {
    epoll_event event{EPOLLONESHOT, {.fd = descriptor}};
    epoll_ctl(set_.number(), EPOLL_CTL_MOD, descriptor, &event);
  }
  // Closing is not enough, since a forked child may keep the descriptor open.
  void remove(int descriptor) const { epoll_ctl(set_.number(), EPOLL_CTL_DEL, descriptor, nullptr); }

  // Some of those that have input. A negative time has no limit.
  std::vector<int> ready(int milliseconds) const {
    std::array<epoll_event, 16> events;
    std::vector<int> descriptors;
    for (int left = epoll_wait(set_.number(), events.data(), events.size(), milliseconds); left > 0; --left)
      descriptors.push_back(events[left - 1].data.fd);
    return descriptors;
  }

 private:
  Descriptor set_;
};

}  // namespace weft
