#include "transport/ofi/cards.hpp"

#include <ifaddrs.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <memory>
#include <tuple>

#include "base/hex.hpp"
#include "transport/ofi/sysfs.hpp"

namespace weft::transport::ofi {
namespace {

const sockaddr* socket_address_of(const fi_info& entry) {
  const bool is_ip =
      entry.addr_format == FI_SOCKADDR || entry.addr_format == FI_SOCKADDR_IN || entry.addr_format == FI_SOCKADDR_IN6;
  return is_ip ? static_cast<const sockaddr*>(entry.src_addr) : nullptr;
}

// Empty if it is no IP address.
std::string_view bytes_of_ip(const sockaddr* address) {
  if (address && address->sa_family == AF_INET)
    return {reinterpret_cast<const char*>(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr), 4};
  if (address && address->sa_family == AF_INET6)
    return {reinterpret_cast<const char*>(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr), 16};
  return {};
}

// If no interface has the address, the customary mask is assumed.
std::string subnet_of(const fi_info& entry, const ifaddrs* interfaces) {
  std::string address(bytes_of_ip(socket_address_of(entry))), mask(address.size() == 4 ? 3 : 8, '\xff');
  for (const ifaddrs* interface = interfaces; interface; interface = interface->ifa_next)
    if (bytes_of_ip(interface->ifa_addr) == address) mask = bytes_of_ip(interface->ifa_netmask);
  mask.resize(address.size());
  std::ranges::transform(address, mask, address.begin(), std::bit_and<char>());
  return to_hex(address);
}

// Lower is surer to work between nodes: IPv4, IPv6, the card's own, and last one that is local to a link.
int class_of_address(const fi_info& entry) {
  const std::string_view address = bytes_of_ip(socket_address_of(entry));
  if (address.empty()) return 2;
  if (address.size() == 4) return 0;
  return address.starts_with("\xfe\x80") ? 3 : 1;
}

const fi_link_attr& link_of(const fi_info& entry) {
  static constexpr fi_link_attr unknown{};
  return entry.nic && entry.nic->link_attr ? *entry.nic->link_attr : unknown;
}

// The fabric's name alone is the same for RoCE and default InfiniBand. The size of an injection tells ofi_rxm's buffer.
std::string kind_of(const fi_info& entry) {
  const char* const type = link_of(entry).network_type;
  const bool is_layered = std::string_view(entry.fabric_attr->prov_name).ends_with(";ofi_rxm");
  // Older versions of efa name each card's fabric after that card.
  const bool is_efa = entry.fabric_attr->prov_name == std::string_view("efa");
  const std::string_view fabric = entry.fabric_attr->name;
  return text("{} {} {} {} {}", is_efa && fabric.starts_with("EFA-") ? "efa" : fabric, type ? type : "",
              class_of_address(entry), std::string_view(entry.domain_attr->name).ends_with("-xrc"),
              is_layered ? entry.tx_attr->inject_size : 0);
}

// In sysfs, below the bridges that lead to it. Empty if that is not known.
std::filesystem::path folder_of(const fi_info& entry) {
  if (!entry.nic || !entry.nic->bus_attr || entry.nic->bus_attr->bus_type != FI_BUS_PCI) return {};
  const fi_pci_attr& pci = entry.nic->bus_attr->attr.pci;
  std::error_code absent;
  return std::filesystem::canonical(in_sysfs(text("bus/pci/devices/{:04x}:{:02x}:{:02x}.{:x}", pci.domain_id,
                                                  pci.bus_id, pci.device_id, pci.function_id)),
                                    absent);
}

// Negative if that is not known.
int numa_node_of(const std::filesystem::path& device) {
  int node = -1;
  if (!device.empty()) std::ifstream(device / "numa_node") >> node;
  return node;
}

// The PCI bridges that two devices share, their host's included.
int shared_bridges(const std::filesystem::path& one, const std::filesystem::path& other) {
  const auto end = std::mismatch(one.begin(), one.end(), other.begin(), other.end()).first;
  return static_cast<int>(
      std::count_if(one.begin(), end, [](const auto& name) { return name.string().find(':') != std::string::npos; }));
}

// libfabric lists a card once for each of its addresses. Only those of the surest class count.
std::vector<Card> cards_at_their_best_addresses(const std::vector<fi_info*>& entries) {
  ifaddrs* interfaces = nullptr;
  getifaddrs(&interfaces);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(interfaces, freeifaddrs);
  std::vector<Card> cards;
  for (fi_info* entry : entries) {
    const Card card{entry, entry->domain_attr->name, {kind_of(*entry), subnet_of(*entry, interfaces)}};
    const auto is_surer = [&](const fi_info* other) {
      return other->domain_attr->name == card.name && class_of_address(*other) < class_of_address(*entry);
    };
    const auto is_same = [&](const Card& other) { return other.name == card.name && other.network == card.network; };
    if (link_of(*entry).state != FI_LINK_DOWN && std::ranges::none_of(entries, is_surer) &&
        std::ranges::none_of(cards, is_same))
      cards.push_back(card);
  }
  return cards;
}

}  // namespace

std::vector<Card> list_cards(const std::vector<fi_info*>& entries) {
  const std::vector<Card> all = cards_at_their_best_addresses(entries);
  std::vector<Card> fastest;
  std::ranges::copy_if(all, std::back_inserter(fastest), [&](const Card& card) {
    return std::ranges::none_of(all, [&](const Card& other) {
      return other.network == card.network && link_of(*other.info).speed > link_of(*card.info).speed;
    });
  });
  std::vector<Card> sorted = fastest;
  std::ranges::stable_sort(sorted, std::greater(), [&](const Card& card) {
    return std::tuple(link_of(*card.info).speed, -class_of_address(*card.info),
                      std::ranges::count(fastest, card.network, &Card::network));
  });
  return sorted;
}

std::vector<Card> cards_on(const std::vector<Card>& cards, const NetworkName& wanted) {
  const auto best = std::ranges::max_element(
      cards, {}, [&](const Card& card) { return std::pair(card.network == wanted, card.network.kind == wanted.kind); });
  std::vector<Card> found;
  std::ranges::copy_if(cards, std::back_inserter(found),
                       [&](const Card& card) { return card.network == best->network; });
  return found;
}

const Card& deal_card(const std::vector<Card>& cards, const std::vector<Seat>& seats, int local_rank) {
  std::vector<std::filesystem::path> folders(cards.size());
  std::vector<int> homes(cards.size()), loads(cards.size()), nearness(cards.size());
  std::ranges::transform(cards, folders.begin(), [](const Card& card) { return folder_of(*card.info); });
  std::ranges::transform(folders, homes.begin(), numa_node_of);
  // A batch system that hides the other GPUs calls each rank's the first.
  const bool heeds_gpus = seats.size() == 1 || std::ranges::count(seats, seats[0].gpu, &Seat::gpu) < std::ssize(seats);
  std::size_t own = 0;
  for (const bool deals_near : {true, false}) {
    for (int rank = 0; rank < std::ssize(seats); ++rank) {
      const std::string gpu = heeds_gpus ? seats[rank].gpu : "";
      const int home = gpu.empty() ? seats[rank].numa_node : numa_node_of(gpu);
      for (std::size_t card = 0; card < cards.size(); ++card)
        nearness[card] = (home >= 0 && homes[card] == home) + shared_bridges(folders[card], gpu);
      if (deals_near != (std::ranges::max(nearness) > 0)) continue;
      std::size_t best = 0;
      for (std::size_t card = 1; card < cards.size(); ++card)
        if (std::pair(-nearness[card], loads[card]) < std::pair(-nearness[best], loads[best])) best = card;
      ++loads[best];
      if (rank == local_rank) own = best;
    }
  }
  return cards[own];
}

std::string ip_address_of(const fi_info& entry) {
  std::array<char, NI_MAXHOST> digits{};
  if (const sockaddr* const address = socket_address_of(entry))
    getnameinfo(address, entry.src_addrlen, digits.data(), digits.size(), nullptr, 0, NI_NUMERICHOST);
  return digits.data();
}

std::string describe(const fi_info& entry) {
  const std::string address = ip_address_of(entry);
  return text("{} on {}{}", entry.fabric_attr->prov_name, entry.domain_attr->name,
              address.empty() ? "" : text(" ({})", address));
}

}  // namespace weft::transport::ofi
