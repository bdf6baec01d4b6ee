// Finds which of a node's IP addresses other nodes can reach: hosts often have bridges and management networks too.
//
// The nodes form a ring. Each listens on all its addresses and calls all of the next node's at once. A caller that
// hears the right greeting answers on the best such connection, and so the listener learns which address to use.
// It confirms that by greeting again.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace weft::transport::ofi {

class AddressProbe {
 public:
  // `addresses` are numeric, the best first.
  explicit AddressProbe(const std::vector<std::string>& addresses);

  // What the previous node needs in order to call: "GREETING,ANSWER,ADDRESS/PORT,...", with both words random.
  const std::string& invitation() const { return invitation_; }

  struct Result {
    std::optional<std::string> own_address;  // empty if the previous node did not get through
    std::string failures;                    // what became of each address, if none of the next node's worked
  };
  Result run(const std::string& next_invitation, std::chrono::milliseconds limit) const;

 private:
  struct Listener {
    std::string address;
    Descriptor socket;
  };

  std::string greeting_, answer_, invitation_;
  std::vector<Listener> listeners_;
};

}  // namespace weft::transport::ofi
