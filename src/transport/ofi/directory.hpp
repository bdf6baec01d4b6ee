// Where the job's endpoints are. Nothing is kept for a peer until it is asked for.
#pragma once

#include <map>
#include <mutex>

#include "bootstrap/launcher.hpp"

namespace weft::transport::ofi {

// One of a peer's libfabric endpoints: a lane's own, or for lane 0 the one that its lanes share.
struct EndpointName {
  auto operator<=>(const EndpointName&) const = default;

  int peer, lane;
};

// Safe for threads.
class Directory {
 public:
  explicit Directory(bootstrap::Launcher& launcher) : launcher_(launcher) {}

  // Collective over the job.
  void publish(const std::string& address, const std::string& card);
  // A lane's own endpoint is announced in band.
  void add(EndpointName name, std::string address);

  std::string address_of(EndpointName name);
  // As in "node2 (verbs;ofi_rxm on mlx5_0)".
  std::string place_of(int peer);

 private:
  bootstrap::Launcher& launcher_;
  std::mutex mutex_;
  std::map<EndpointName, std::string> announced_;
};

}  // namespace weft::transport::ofi
