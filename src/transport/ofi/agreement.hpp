// How a job's ranks come to use one network. Only a node's first rank takes part; the others read the outcome.
// Both calls are collective over the job.
#pragma once

#include "bootstrap/launcher.hpp"
#include "transport/ofi/provider_setup.hpp"
#include "transport/ofi/providers.hpp"
#include "transport/placement.hpp"

namespace weft::transport::ofi {

struct JobTerms {
  std::uint64_t key = 0;  // a secret that stays within the ranks
  JobShape shape;
};

// What must be settled before libfabric loads.
JobTerms agree_on_terms(bootstrap::Launcher& launcher, const Placement& placement);

struct Choice {
  fi_info* card;
  bool is_limited = false;  // what it pins counts against a limit on locked memory
  bool emulates_rdma = false;
};

// What this rank is to open: a card of the best provider that every node has.
Choice agree_on_network(bootstrap::Launcher& launcher, const Placement& placement, const Providers& providers);

}  // namespace weft::transport::ofi
