// Everything up to the point where a rank opens its first endpoint: the library, the provider and the card.
#pragma once

#include <optional>

#include "transport/ofi/agreement.hpp"
#include "transport/ofi/provider_cache.hpp"

namespace weft::transport::ofi {

// It must outlive all that is opened from it.
class Selection {
 public:
  // Collective over the job. Loads libfabric with the right variables, and agrees on a provider and this rank's card.
  Selection(bootstrap::Launcher& launcher, const Placement& placement);
  // Once the first endpoint is open. Takes the providers' variables and signal handlers away again.
  void finish_setup() { setup_.reset(); }

  const Library& library() const { return library_; }
  // Stays valid, for further endpoints. Its `caps` have FI_RMA if the provider has that, and FI_ATOMIC if the card has.
  fi_info& info() const { return *info_; }
  // The provider's, less what this node's cards or its limit on locked memory do not allow.
  const Traits& traits() const { return traits_; }
  // A secret that stays within the job's ranks.
  std::uint64_t job_key() const { return terms_.key; }
  // For messages, as in "verbs;ofi_rxm on rxe0 (192.0.2.1)".
  std::string describe_card() const { return describe(*info_); }
  // The bytes that Weft itself may keep registered, after the provider's own needs. INT64_MAX without a limit.
  std::int64_t pinning_budget() const { return pinning_budget_; }
  ProviderCache& provider_cache() { return cache_; }

 private:
  const JobTerms terms_;
  std::optional<ProviderSetup> setup_{std::in_place, terms_.shape};
  const Library library_;
  ProviderCache cache_{library_};
  const Providers providers_{library_};
  fi_info* info_ = nullptr;
  Traits traits_;
  std::int64_t pinning_budget_ = 0;
};

}  // namespace weft::transport::ofi
