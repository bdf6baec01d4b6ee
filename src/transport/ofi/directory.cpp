#include "transport/ofi/directory.hpp"

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/host.hpp"

namespace weft::transport::ofi {

// One value holds both, since some launchers have room for few.
void Directory::publish(const std::string& address, const std::string& card) {
  launcher_.put("endpoint", text("{}-{}", address, to_hex(text("{} ({})", host_name(), card))));
  launcher_.fence();
}

void Directory::add(EndpointName name, std::string address) {
  const std::lock_guard lock(mutex_);
  announced_[name] = std::move(address);
}

std::string Directory::address_of(EndpointName name) {
  const std::lock_guard lock(mutex_);
  if (name.lane != 0) return announced_.at(name);
  const std::string published = launcher_.get(name.peer, "endpoint");
  return published.substr(0, published.find('-'));
}

std::string Directory::place_of(int peer) {
  const std::lock_guard lock(mutex_);
  const std::string published = launcher_.get(peer, "endpoint");
  return from_hex(published.substr(published.find('-') + 1));
}

}  // namespace weft::transport::ofi
