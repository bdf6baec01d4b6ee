// How a job's ranks come to use one network. Only a node's first rank takes part; the others read the outcome.
#pragma once

#include "bootstrap/launcher.hpp"
#include "transport/ofi/providers.hpp"
#include "transport/placement.hpp"

namespace weft::transport::ofi {

// Collective over the job. Returns what this rank is to open: the best provider that every node has.
fi_info& agree_on_network(bootstrap::Launcher& launcher, const Placement& placement, const Providers& providers);

}  // namespace weft::transport::ofi
