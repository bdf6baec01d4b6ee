#include "transport/ofi/providers.hpp"

#include <rdma/fi_ext.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "bootstrap/environment.hpp"
#include "transport/ofi/domain.hpp"
#include "transport/ofi/locked_memory.hpp"
#include "transport/ofi/provider_cache.hpp"
#include "transport/ofi/sysfs.hpp"

namespace weft::transport::ofi {
namespace {

template <class T>
bool contains(const std::vector<T>& values, const T& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

bool is_loopback(const std::string& address) { return address.starts_with("127.") || address == "::1"; }

// libfabric has already left out what FI_PROVIDER does not allow. Only that lets in an unknown provider, or a poor
// stand-in: psm3 over any IP interface, or ofi_rxd over a fast card's bare datagrams.
bool is_eligible(const fi_info& entry) {
  if (std::getenv("FI_PROVIDER")) return true;
  const std::string provider = entry.fabric_attr->prov_name, fabric = entry.fabric_attr->name;
  if (provider == "psm3") return fabric.find("TCP-") == fabric.npos && fabric.find("UDP-") == fabric.npos;
  return !traits_of(provider).provider.empty() && (uses_ip(provider) || !provider.ends_with(";ofi_rxd"));
}

// Its default is no RDMA, unless Intel's kernel module is loaded.
bool psm3_uses_rdma() {
  const std::string mode = bootstrap::variable("PSM3_RDMA");
  return mode.empty() ? access(in_sysfs("module/rv").c_str(), F_OK) == 0 : mode != "0";
}

int place_in_ranking(const std::string& provider) {
  return provider == "psm3" && psm3_uses_rdma() ? preference_for("psm2") : preference_for(provider);
}

// Without an endpoint: one of ofi_rxm 2 that cannot pin its buffers frees them twice.
bool can_pin(const Library& library, fi_info& card, std::size_t size) {
  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;
  fid_mr* region = nullptr;
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  const bool has_fabric = library.open_fabric(card.fabric_attr, &fabric) == 0;
  const bool has_domain = has_fabric && fi_domain(fabric, &card, &domain, nullptr) == 0;
  const bool is_pinned =
      has_domain && fi_mr_reg(domain, memory, size, FI_SEND | FI_RECV, 0, 1, 0, &region, nullptr) == 0;
  if (is_pinned) fi_close(&region->fid);
  if (has_domain) fi_close(&domain->fid);
  if (has_fabric) fi_close(&fabric->fid);
  munmap(memory, size);
  // A card that does not open has another problem than the limit.
  return is_pinned || !has_domain;
}

// efa has RDMA in hardware only on some cards. A library that cannot be asked has it off.
bool does_efa_emulate_rdma(const Domain& domain) {
  constexpr int emulated_read = FI_OPT_EFA_RNR_RETRY + 1;  // FI_OPT_EFA_EMULATED_READ, which older headers lack
  bool is_emulated = true;
  std::size_t size = sizeof is_emulated;
  return fi_getopt(&domain.endpoint()->fid, FI_OPT_ENDPOINT, emulated_read, &is_emulated, &size) != 0 || is_emulated;
}

}  // namespace

bool uses_ip(const std::string& provider) { return traits_of(provider).uses_ip; }

std::vector<fi_info*> Providers::entries_of(const std::string& provider) const {
  if (!lists_.contains(provider)) lists_.emplace(provider, library_.find_endpoints(provider));
  std::vector<fi_info*> entries;
  for (fi_info* info = lists_.at(provider).get(); info; info = info->next)
    if (info->fabric_attr->prov_name == provider && is_eligible(*info)) entries.push_back(info);
  return entries;
}

std::vector<Card> Providers::cards_of(const Inspection& inspection) const {
  std::vector<fi_info*> entries = entries_of(inspection.provider);
  std::erase_if(entries, [&](const fi_info* entry) {
    return contains<std::string>(inspection.refusing_cards, entry->domain_attr->name);
  });
  return list_cards(entries);
}

// Hardware may be listed and yet refuse this job, as Slingshot does without a VNI.
void Providers::try_card(const Card& card, Inspection& inspection) const {
  // Not every driver counts what it pins. A limit that is low enough to matter is cheap to try.
  constexpr std::int64_t highest_limit_to_try = 256 * MiB;
  const std::int64_t limit = locked_memory_limit();
  try {
    ProviderCache cache(library_);
    cache.prepare_for(traits_of(inspection.provider));
    inspection.is_limited =
        limit != no_limit && (limit > highest_limit_to_try || !can_pin(library_, *card.info, limit + MiB));
    if (inspection.is_limited) pinning_budget_for(*card.info, limit);
    const Domain trial(library_, *card.info);
    inspection.emulates_rdma |= inspection.provider == "efa" && does_efa_emulate_rdma(trial);
  } catch (const Error& error) {
    inspection.refusing_cards.push_back(card.name);
    if (!inspection.problem.empty()) return;
    inspection.problem = text("{}: {}", describe(*card.info), error.what());
    if (limit <= highest_limit_to_try && inspection.problem.find(describe_limit(limit)) == std::string::npos)
      inspection.problem += text(", and {}", describe_limit(limit));
  }
}

const Inspection& Providers::inspect(const std::string& provider) const {
  const auto [place, is_new] = inspections_.try_emplace(provider, Inspection{provider});
  Inspection& inspection = place->second;
  if (!is_new) return inspection;
  if (uses_ip(provider)) {
    inspection.networks.emplace_back();
    return inspection;
  }
  // A card that refuses may make room for a slower one. Where endpoints are scarce, one card that works stands for all.
  std::vector<std::string> tried;
  for (;;) {
    const std::vector<Card> cards = cards_of(inspection);
    const auto next = std::ranges::find_if(cards, [&](const Card& card) { return !contains(tried, card.name); });
    const bool has_working_card = tried.size() > inspection.refusing_cards.size();
    if (next == cards.end() || (has_working_card && !traits_of(provider).allows_more_endpoints)) {
      for (const Card& card : cards)
        if (!contains(inspection.networks, card.network)) inspection.networks.push_back(card.network);
      return inspection;
    }
    tried.push_back(next->name);
    try_card(*next, inspection);
  }
}

std::vector<std::string> Providers::usable(std::string& problems) const {
  std::vector<std::string> names;
  const Library::InfoList all = library_.find_endpoints();
  for (const fi_info* entry = all.get(); entry; entry = entry->next)
    if (const std::string name = entry->fabric_attr->prov_name; !contains(names, name) && is_eligible(*entry))
      names.push_back(name);
  std::ranges::stable_sort(names, {}, place_in_ranking);

  std::erase_if(names, [&](const std::string& name) {
    const Inspection& inspection = inspect(name);
    if (!inspection.networks.empty()) return false;
    problems += (problems.empty() ? "" : "; ") +
                (inspection.problem.empty() ? text("{}: no card's link is up", name) : inspection.problem);
    return true;
  });
  if (problems.empty() && (names.empty() || uses_ip(names[0])) && !std::getenv("FI_PROVIDER")) {
    const std::vector<std::string> cards = fast_cards();
    const std::int64_t limit = locked_memory_limit();
    // Even to list a card, verbs makes queues on it.
    if (!cards.empty())
      problems = text("{} has no provider for the card {}{}", library_.path(), cards[0],
                      limit < 2 * least_pinning_budget ? ", and " + describe_limit(limit) : "");
  }
  return names;
}

std::vector<std::string> Providers::ip_addresses(const std::string& provider, bool spans_nodes) const {
  // Some versions list other interfaces even when the user has named one.
  const char* named = provider.starts_with("tcp") ? std::getenv("FI_TCP_IFACE") : nullptr;
  std::vector<std::string> addresses;
  for (const fi_info* info : entries_of(provider)) {
    const std::string address = ip_address_of(*info);
    const bool is_link_local = address.starts_with("fe80:");
    if (!address.empty() && !is_link_local && !contains(addresses, address) &&
        (!named || info->domain_attr->name == std::string(named)))
      addresses.push_back(address);
  }
  // libfabric lists the fastest interface first.
  std::stable_partition(addresses.begin(), addresses.end(),
                        [](const auto& address) { return address.find(':') == std::string::npos; });
  const auto unwanted = std::stable_partition(addresses.begin(), addresses.end(),
                                              [&](const auto& address) { return is_loopback(address) != spans_nodes; });
  if (unwanted != addresses.begin()) addresses.erase(unwanted, addresses.end());
  if (addresses.empty())
    fail(ErrorClass::other, "the provider {} has no address{}", provider,
         named ? text(" on FI_TCP_IFACE={}", named) : "");
  return addresses;
}

fi_info& Providers::at_ip_address(const std::string& provider, const std::string& address) const {
  for (fi_info* info : entries_of(provider))
    if (ip_address_of(*info) == address) return *info;
  fail(ErrorClass::other, "the provider {} lacks this node's address {}", provider, address);
}

}  // namespace weft::transport::ofi
