#include "transport/ofi/provider_setup.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "bootstrap/environment.hpp"
#include "transport/ofi/locked_memory.hpp"
#include "transport/ofi/rxm_sizes.hpp"
#include "transport/ofi/sysfs.hpp"

namespace weft::transport::ofi {
namespace {

void assign_variable(const char* name, const std::optional<std::string>& value) {
  if (value)
    setenv(name, value->c_str(), 1);
  else
    unsetenv(name);
}

}  // namespace

std::optional<std::int64_t> own_verbs_limit() {
  const std::string chosen = bootstrap::variable("FI_PROVIDER");
  const bool is_named = chosen.find("verbs") != std::string::npos;
  const bool is_allowed = chosen.empty() || is_named != chosen.starts_with('^');
  if (!is_allowed || cards_in_class("infiniband").empty()) return std::nullopt;
  return locked_memory_limit();
}

ProviderSetup::ProviderSetup(const JobShape& job) {
  set_default("IPATH_NO_BACKTRACE", "1");
  set_default("HFI_NO_BACKTRACE", "1");

  // None of libfabric's own monitors may start, whatever the job says, so there is no cache unless ProviderCache gives
  // it a monitor. The job's limits on that cache, 0 above all, would only make Slingshot pin memory for each packet.
  overrule("FI_MR_CACHE_MONITOR", "disabled");
  overrule("FI_MR_CACHE_MAX_COUNT", std::nullopt);
  overrule("FI_MR_CACHE_MAX_SIZE", std::nullopt);
  // psm3 has a cache of its own. Only the one in the kernel learns of every remapping.
  if (bootstrap::variable("PSM3_MR_CACHE_MODE") != "1") overrule("PSM3_MR_CACHE_MODE", std::nullopt);

  size_queues(job);
  // Otherwise Slingshot ends a rank whose card has no room for more early packets.
  set_default("FI_CXI_RX_MATCH_MODE", "hybrid");
  // A push's bytes come a moment before their receive. They should wait in the socket, and not be copied out of it.
  set_default("FI_TCP_MAX_SAVED", "0");

  // Omni-Path's providers keep jobs apart by this, and share a card's contexts by the other two.
  std::string uuid = text("{:08x}-0000-4000-8000-{:012x}", job.number >> 32, job.number & UINT32_MAX);
  for (const char* name : {"FI_PSM2_UUID", "FI_PSM3_UUID"}) set_default(name, uuid);
  std::erase(uuid, '-');  // opx takes only digits
  set_default("FI_OPX_UUID", uuid);
  set_default("MPI_LOCALRANKID", std::to_string(job.local_rank));
  set_default("MPI_LOCALNRANKS", std::to_string(job.local_size));
}

ProviderSetup::~ProviderSetup() {
  for (const auto& [name, value] : earlier_values_) assign_variable(name, value);
}

void ProviderSetup::size_queues(const JobShape& job) {
  const RxmSizes sizes = RxmSizes::for_job(job.size, job.verbs_limit.value_or(no_limit));
  set_default("FI_UNIVERSE_SIZE", std::to_string(sizes.peers));
  set_default("FI_OFI_RXM_MSG_TX_SIZE", std::to_string(sizes.sends));
  // A queue that all peers share, if the job asks for that, needs its default length.
  const bool has_chosen_queue = std::getenv("FI_OFI_RXM_USE_SRX") != nullptr;
  // Over TCP that default takes more than 100 MB in each rank.
  if (!has_chosen_queue || sizes.shares_receives)
    set_default("FI_OFI_RXM_MSG_RX_SIZE", std::to_string(job.verbs_limit ? sizes.receives : RxmSizes().receives));
  if (!sizes.shares_receives) return;
  set_default("FI_OFI_RXM_USE_SRX", "1");
  set_default("FI_OFI_RXM_BUFFER_SIZE", std::to_string(sizes.buffer));
}

void ProviderSetup::overrule(const char* name, const std::optional<std::string>& value) {
  const char* const earlier = std::getenv(name);
  earlier_values_.emplace_back(name, earlier ? std::optional<std::string>(earlier) : std::nullopt);
  assign_variable(name, value);
}

void ProviderSetup::set_default(const char* name, const std::string& value) {
  if (!std::getenv(name)) overrule(name, value);
}

}  // namespace weft::transport::ofi
