#include "transport/socket/address.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "bootstrap/node_map.hpp"

namespace weft::transport::socket {
namespace {

constexpr std::string_view text_prefix = "weft-port-";

static_assert(std::has_unique_object_representations_v<Address>);

}  // namespace

std::string Address::socket_name() const { return text("weft-{:x}", name); }

std::string Address::to_text() const {
  return std::string(text_prefix) + to_hex({reinterpret_cast<const char*>(this), sizeof *this});
}

Address Address::from_text(std::string_view text) {
  Address address{};
  if (text.starts_with(text_prefix))
    from_hex(text.substr(text_prefix.size())).copy(reinterpret_cast<char*>(&address), sizeof address);
  if (address.to_text() != text) fail(ErrorClass::port, "\"{:.40}\" is no name that MPI_Open_port has given", text);
  return address;
}

std::uint64_t own_host() { return std::hash<std::string>()(bootstrap::host_identity()); }

std::vector<std::uint32_t> own_ip_addresses() {
  std::vector<std::uint32_t> addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return addresses;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next)
    if (entry->ifa_addr && entry->ifa_addr->sa_family == AF_INET &&
        (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
      addresses.push_back(reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr.s_addr);
  freeifaddrs(first);
  return addresses;
}

}  // namespace weft::transport::socket
