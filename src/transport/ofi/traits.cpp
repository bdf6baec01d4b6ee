#include "transport/ofi/traits.hpp"

#include <algorithm>
#include <array>

namespace weft::transport::ofi {
namespace {

// The best first. Omni-Path's contexts are scarce, and its providers read their variables again for each.
constexpr std::array traits_table{
    Traits{.provider = "cxi",
           .has_hardware_rdma = true,
           .has_hardware_atomics = true,
           .may_reach_gpus = true,
           .allows_more_endpoints = true,
           .has_wait_descriptor = true},
    Traits{.provider = "gni", .has_hardware_rdma = true, .cache_use = CacheUse::none},
    Traits{.provider = "opx"},
    Traits{.provider = "psm2", .cache_use = CacheUse::none},
    Traits{.provider = "verbs",
           .has_hardware_rdma = true,
           .may_reach_gpus = true,
           .allows_more_endpoints = true,
           .has_wait_descriptor = true,
           .cache_use = CacheUse::optional},
    Traits{.provider = "efa",
           .has_hardware_rdma = true,
           .may_reach_gpus = true,
           .allows_more_endpoints = true,
           .cache_use = CacheUse::none},
    Traits{.provider = "psm3", .cache_use = CacheUse::none},
    Traits{.provider = "tcp",
           .uses_ip = true,
           .allows_more_endpoints = true,
           .has_wait_descriptor = true,
           .cache_use = CacheUse::none},
    Traits{.provider = "net",
           .uses_ip = true,
           .allows_more_endpoints = true,
           .has_wait_descriptor = true,
           .cache_use = CacheUse::none},
    Traits{.provider = "udp", .uses_ip = true, .cache_use = CacheUse::none},
    Traits{.provider = "sockets", .uses_ip = true, .cache_use = CacheUse::none},
    Traits{},
};

}  // namespace

int preference_for(std::string_view provider) {
  const std::string_view core = provider.substr(0, provider.find(';'));
  return static_cast<int>(std::ranges::find(traits_table.begin(), traits_table.end() - 1, core, &Traits::provider) -
                          traits_table.begin());
}

const Traits& traits_of(std::string_view provider) { return traits_table[preference_for(provider)]; }

}  // namespace weft::transport::ofi
