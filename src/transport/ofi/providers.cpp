#include "transport/ofi/providers.hpp"

#include <netdb.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "base/error.hpp"
#include "transport/ofi/endpoint.hpp"
#include "transport/ofi/provider_cache.hpp"

namespace weft::transport::ofi {
namespace {

template <class T>
bool contains(const std::vector<T>& values, const T& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

std::string ip_address_of(const fi_info& info) {
  std::array<char, NI_MAXHOST> digits{};
  if (info.src_addr && info.addr_format >= FI_SOCKADDR && info.addr_format <= FI_SOCKADDR_IN6)
    getnameinfo(static_cast<const sockaddr*>(info.src_addr), info.src_addrlen, digits.data(), digits.size(), nullptr, 0,
                NI_NUMERICHOST);
  return digits.data();
}

bool is_loopback(const std::string& address) { return address.starts_with("127.") || address == "::1"; }

// The memory node of a card, or -1 if that is not known.
int numa_node_of(const fi_info& info) {
  int node = -1;
  if (info.nic && info.nic->bus_attr && info.nic->bus_attr->bus_type == FI_BUS_PCI) {
    const fi_pci_attr& pci = info.nic->bus_attr->attr.pci;
    std::ifstream(text("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.{:x}/numa_node", pci.domain_id, pci.bus_id,
                       pci.device_id, pci.function_id)) >>
        node;
  }
  return node;
}

// psm3 also runs over any IP interface, and ofi_rxd over a fast card's bare datagrams. Both are poor stand-ins.
bool is_stopgap(const fi_info& info) {
  const std::string provider = info.fabric_attr->prov_name, fabric = info.fabric_attr->name;
  if (provider == "psm3") return fabric.find("TCP-") != fabric.npos || fabric.find("UDP-") != fabric.npos;
  return provider.ends_with(";ofi_rxd") && !uses_ip(provider);
}

const fi_link_attr& link_of(const fi_info& info) {
  static constexpr fi_link_attr unknown{};
  return info.nic && info.nic->link_attr ? *info.nic->link_attr : unknown;
}

// Cards reach each other only if this is equal. The fabric's name alone is the same for RoCE and default InfiniBand.
auto network_of(const fi_info& info) {
  const char* type = link_of(info).network_type;
  return std::tuple(std::string_view(info.fabric_attr->name), std::string_view(type ? type : ""), info.addr_format,
                    std::string_view(info.domain_attr->name).ends_with("-xrc"));
}

std::string first_fast_card() {
  std::error_code absent;
  for (const char* folder : {"/sys/class/cxi", "/sys/class/infiniband"})
    for (const auto& card : std::filesystem::directory_iterator(folder, absent)) return card.path().filename();
  return {};
}

}  // namespace

bool uses_ip(const std::string& provider) { return traits_of(provider).uses_ip; }

std::string describe(const fi_info& card) {
  const std::string address = ip_address_of(card);
  return text("{} on {}{}", card.fabric_attr->prov_name, card.domain_attr->name,
              address.empty() ? "" : text(" ({})", address));
}

Providers::Providers(const Library& library) : library_(library), list_(library.find_endpoints()) {}

std::vector<fi_info*> Providers::entries_of(const std::string& provider) const {
  std::vector<fi_info*> entries;
  for (fi_info* info = list_.get(); info; info = info->next)
    if (info->fabric_attr->prov_name == provider) entries.push_back(info);
  if (entries.empty())
    fail(ErrorClass::other, "{} has no provider {} for this rank, though it has for the node's first", library_.path(),
         provider);
  return entries;
}

std::vector<std::string> Providers::usable(std::string& problems) const {
  // libfabric has already left out what FI_PROVIDER does not allow. Only that lets in a stopgap or an unknown provider.
  const bool is_chosen = std::getenv("FI_PROVIDER") != nullptr;
  std::vector<std::string> names;
  for (const fi_info* info = list_.get(); info; info = info->next)
    if (const std::string name = info->fabric_attr->prov_name;
        !contains(names, name) && (is_chosen || (!traits_of(name).provider.empty() && !is_stopgap(*info))))
      names.push_back(name);
  std::stable_sort(names.begin(), names.end(),
                   [](const auto& a, const auto& b) { return preference_for(a) < preference_for(b); });

  // Hardware may be listed and yet refuse this job, as Slingshot does without a VNI.
  std::erase_if(names, [&](const std::string& name) {
    try {
      ProviderCache cache(library_);
      cache.prepare_for(traits_of(name));
      if (!uses_ip(name)) const Endpoint trial(library_, nearest_card(name, 0));
      return false;
    } catch (const Error& error) {
      problems += text("{}{}: {}", problems.empty() ? "" : "; ", name, error.what());
      return true;
    }
  });
  const bool has_only_ip = names.empty() || uses_ip(names[0]);
  if (const std::string card = first_fast_card(); problems.empty() && has_only_ip && !is_chosen && !card.empty())
    problems = text("{} has no provider for the card {}", library_.path(), card);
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

fi_info& Providers::nearest_card(const std::string& provider, int resident) const {
  unsigned cpu = 0, own_node = 0;
  syscall(SYS_getcpu, &cpu, &own_node, nullptr);
  std::vector<std::string> names;
  std::vector<fi_info*> cards, near;
  const std::vector<fi_info*> entries = entries_of(provider);
  const fi_info& fastest = **std::max_element(entries.begin(), entries.end(), [](const fi_info* a, const fi_info* b) {
    return link_of(*a).speed < link_of(*b).speed;
  });
  for (fi_info* info : entries) {
    if (contains<std::string>(names, info->domain_attr->name) || network_of(*info) != network_of(fastest)) continue;
    names.emplace_back(info->domain_attr->name);
    cards.push_back(info);
    if (numa_node_of(*info) == static_cast<int>(own_node)) near.push_back(info);
  }
  const std::vector<fi_info*>& best = near.empty() ? cards : near;
  return *best[resident % best.size()];
}

}  // namespace weft::transport::ofi
