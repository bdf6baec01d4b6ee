#include "transport/ofi/selection.hpp"

#include "base/error.hpp"
#include "base/random.hpp"
#include "transport/ofi/agreement.hpp"
#include "transport/ofi/locked_memory.hpp"

namespace weft::transport::ofi {

Selection::Selection(bootstrap::Launcher& launcher, const Placement& placement)
    : keys_(share_keys(launcher, placement)),
      setup_(std::in_place, keys_.job_number, placement.resident_of(placement.self()),
             std::ssize(placement.residents())),
      info_(&agree_on_network(launcher, placement, providers_)),
      pinning_budget_(traits().uses_ip ? INT64_MAX : locked_memory_limit()) {
  cache_.prepare_for(traits());
}

Selection::Keys Selection::share_keys(bootstrap::Launcher& launcher, const Placement& placement) {
  if (placement.self() == 0) launcher.put("keys", text("{}-{}", random_number(), random_number()));
  launcher.fence();
  const std::string keys = launcher.get(0, "keys");
  return {std::stoull(keys), std::stoull(keys.substr(keys.find('-') + 1))};
}

}  // namespace weft::transport::ofi
