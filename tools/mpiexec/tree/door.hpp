// TCP between agents that a batch system has started, and that therefore have no streams to their parent.
#pragma once

#include <list>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "mpiexec/poller.hpp"

namespace weft::tools {

inline constexpr char key_variable[] = "_WEFT_JOB_KEY";

// A listening socket that lets in only callers whose first bytes are the job's key.
class Door {
 public:
  struct Caller {
    Descriptor socket;
    std::string address;
    std::string offered;
  };

  explicit Door(std::string key);

  int port() const { return port_; }
  void watch(Poller& poller);
  std::optional<Caller> next_guest();

 private:
  void accept_callers();
  void listen_to(Caller& caller) const;

  std::string key_;
  Descriptor listener_;
  int port_ = 0;
  std::list<Caller> callers_;
};

// Starts to connect to HOST:PORT. Whether that worked shows at the first read or write.
Descriptor call(const std::string& address);

}  // namespace weft::tools
