// Sockets in the abstract namespace, which leave no file behind.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>

#include "base/descriptor.hpp"

namespace weft {

inline sockaddr_un abstract_address(const std::string& name) {
  sockaddr_un address{AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

// Accepting does not block. These two return a closed descriptor if they fail, and errno says why.
inline Descriptor listen_on_unix_socket(const std::string& name) {
  Descriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const sockaddr_un address = abstract_address(name);
  if (result.is_open() && (bind(result.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
                           listen(result.number(), SOMAXCONN) != 0))
    result.close();
  return result;
}

inline Descriptor connect_to_unix_socket(const std::string& name) {
  Descriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = abstract_address(name);
  if (result.is_open() &&
      TEMP_FAILURE_RETRY(connect(result.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address)) != 0)
    result.close();
  return result;
}

}  // namespace weft
