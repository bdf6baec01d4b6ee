// A message on a Unix socket, with one attachment: a descriptor or the sender's credentials.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace weft::bootstrap {

template <class Attachment>
struct SocketMessage {
  SocketMessage(const void* bytes, std::size_t size) : part{const_cast<void*>(bytes), size} {}
  SocketMessage(const SocketMessage&) = delete;
  SocketMessage& operator=(const SocketMessage&) = delete;

  // These two return the number of bytes, or -1 with errno set.
  ssize_t receive(int socket) {
    header.msg_namelen = sizeof address;
    return TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
  }
  ssize_t send_with(int descriptor, int socket, int flags = 0) {
    cmsghdr* first = CMSG_FIRSTHDR(&header);
    *first = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(first), &descriptor, sizeof descriptor);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, flags | MSG_NOSIGNAL));
  }

  template <class Other>
  void answer(const SocketMessage<Other>& request) {
    address = request.address;
    header.msg_namelen = request.header.msg_namelen;
  }
  const Attachment* attachment(int type) const {
    const cmsghdr* first = CMSG_FIRSTHDR(&header);
    return first && first->cmsg_type == type ? reinterpret_cast<const Attachment*>(CMSG_DATA(first)) : nullptr;
  }

  iovec part;
  sockaddr_un address{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Attachment))> control{};
  msghdr header{&address, 0, &part, 1, control.data(), control.size(), 0};
};

}  // namespace weft::bootstrap
