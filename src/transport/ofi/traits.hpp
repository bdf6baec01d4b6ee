// What Weft must know of each provider, and libfabric does not tell.
#pragma once

#include <string_view>

namespace weft::transport::ofi {

// What a provider does with libfabric's cache of registrations.
enum class CacheUse {
  none,      // nothing, as Weft opens it
  optional,  // it serves fi_mr_reg, and the provider is as fast without it
  needed,    // the provider pins the buffers of its calls through it, whatever their descriptors say
};

struct Traits {
  std::string_view provider;           // the core, as "verbs" is of "verbs;ofi_rxm". Empty if it is unknown.
  bool uses_ip = false;                // it runs over the kernel's sockets
  bool has_hardware_rdma = false;      // a read or a write completes while its target does not poll
  bool has_hardware_atomics = false;   // which are not atomic with the target's CPU
  bool may_reach_gpus = false;         // with FI_HMEM, if its build and the kernel allow
  bool allows_more_endpoints = false;  // a rank may open further domains and endpoints after the set-up
  bool has_wait_descriptor = false;    // FI_WAIT_FD and fi_trywait work, and cost no thread
  // Register a whole block even without FI_MR_LOCAL, if it is `needed`: calls within the block then pin nothing.
  CacheUse cache_use = CacheUse::needed;
};

// `provider` is libfabric's name, layered or not.
const Traits& traits_of(std::string_view provider);
// Lower is better. An unknown provider comes last.
int preference_for(std::string_view provider);

}  // namespace weft::transport::ofi
