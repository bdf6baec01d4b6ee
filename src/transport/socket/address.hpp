// Where a process of another job is reached: a Unix socket without a file for its own host, and TCP for others.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::transport::socket {

// It holds no pointer and no padding, so it can be sent.
struct Address {
  std::uint64_t key;  // a caller's first bytes
  std::uint64_t host, name;
  std::uint32_t port;
  std::array<std::uint32_t, 7> ip_addresses;  // zero after the last

  std::string socket_name() const;
  std::string to_text() const;
  // Fails with the class `port` if it is none.
  static Address from_text(std::string_view text);
};

// A listener's answer to the right key.
inline constexpr char welcome = 'W';

std::uint64_t own_host();
// Without the loopback's.
std::vector<std::uint32_t> own_ip_addresses();

}  // namespace weft::transport::socket
