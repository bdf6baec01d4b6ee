// TCP between agents that a batch system has started, and that therefore have no streams to their parent.
#pragma once

#include <optional>
#include <string>

#include "base/gate.hpp"
#include "mpiexec/poller.hpp"

namespace weft::tools {

inline constexpr char key_variable[] = "_WEFT_JOB_KEY";

// A listening socket that lets in only callers whose first bytes are the job's key.
class Door {
 public:
  struct Guest {
    Descriptor socket;
    std::string address;
  };

  explicit Door(std::string key);

  int port() const { return port_; }
  void watch(Poller& poller) const {
    poller.watch(gate_.descriptor(), POLLIN, [] {});
  }
  std::optional<Guest> next_guest();

 private:
  Gate gate_;
  int port_ = 0;
};

// Starts to connect to HOST:PORT. Whether that worked shows at the first read or write.
Descriptor call(const std::string& address);

}  // namespace weft::tools
