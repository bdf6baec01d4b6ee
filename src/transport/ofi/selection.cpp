#include "transport/ofi/selection.hpp"

#include "transport/ofi/locked_memory.hpp"
#include "transport/ofi/rxm_sizes.hpp"

namespace weft::transport::ofi {

Selection::Selection(bootstrap::Launcher& launcher, const Placement& placement)
    : terms_(agree_on_terms(launcher, placement)) {
  const auto [card, is_limited, emulates_rdma] = agree_on_network(launcher, placement, providers_);
  info_ = card;
  traits_ = traits_of(card->fabric_attr->prov_name);
  cache_.prepare_for(traits_);

  const std::int64_t limit = is_limited ? locked_memory_limit() : no_limit;
  pinning_budget_ = pinning_budget_for(*card, limit);
  // ofi_rxm reads again for each endpoint whether receives are shared, and by then that variable is gone.
  const bool shares_receives =
      traits_.provider == "verbs" &&
      RxmSizes::for_job(placement.size(), terms_.shape.verbs_limit.value_or(no_limit)).shares_receives;
  if (shares_receives || !is_ample(limit, pinned_by_provider(*card))) traits_.allows_more_endpoints = false;
  if (emulates_rdma || std::string_view(card->fabric_attr->prov_name).ends_with(";ofi_rxd"))
    traits_.has_hardware_rdma = false;
}

}  // namespace weft::transport::ofi
