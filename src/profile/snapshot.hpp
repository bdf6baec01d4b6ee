// Reads a rank's ledger, in the rank or in another process of its host.
#pragma once

#include "profile/measurements.hpp"

namespace weft::profile {

// All but the timeline, with the calls that are open counted up to now. Empty unless the rank is running. `process` is
// its folder in /proc.
std::optional<Measurements> take_snapshot(int ledger, const std::string& process);

}  // namespace weft::profile
