// libfabric's exported functions, and the list of cards.
#include <arpa/inet.h>
#include <dlfcn.h>

#include <cstring>
#include <deque>
#include <set>
#include <sstream>

#include "pins.hpp"

namespace shim {
namespace {

// A card as one listing shows it.
struct Entry {
  std::string provider, fabric_name, network_type;
  fi_info info;
  fi_tx_attr tx;
  fi_rx_attr rx;
  fi_ep_attr ep;
  fi_domain_attr domain;
  fi_fabric_attr fabric;
  fi_link_attr link;
  fi_bus_attr bus;
  fid_nic nic;
  sockaddr_in address;
};

// Nothing that was listed is ever freed.
std::deque<Card>& cards = *new std::deque<Card>;
std::deque<Entry>& entries = *new std::deque<Entry>;
std::set<const fi_info*>& listings = *new std::set<const fi_info*>;

template <class Function>
Function* real(const char* name, const char* version) {
  static void* const library = dlopen(variable("SHIM_LIBFABRIC", "libfabric.so.1").c_str(), RTLD_NOW);
  demand(library != nullptr, "the real libfabric must be installed");
  return reinterpret_cast<Function*>(dlvsym(library, name, version));
}

// The real library must not see the job's FI_PROVIDER, which names what the shim plays.
fi_info* find_tcp_on_loopback(const fi_info& hints) {
  const std::string chosen = variable("FI_PROVIDER");
  setenv("FI_PROVIDER", "tcp", 1);
  fi_info* info = nullptr;
  real<decltype(fi_getinfo)>("fi_getinfo", "FABRIC_1.3")(FI_VERSION(1, 9), nullptr, nullptr, 0, &hints, &info);
  chosen.empty() ? unsetenv("FI_PROVIDER") : setenv("FI_PROVIDER", chosen.c_str(), 1);
  listings.insert(info);
  while (info && (std::strcmp(info->domain_attr->name, "lo") != 0 || info->addr_format != FI_SOCKADDR_IN))
    info = info->next;
  return info ? fi_dupinfo(info) : nullptr;
}

bool is_allowed(std::string_view provider, const fi_info& hints) {
  const auto fits = [&](const std::string& wanted) {
    return wanted.empty() || wanted == provider || provider.starts_with(wanted + ";") ||
           (provider == "tcp" && wanted.starts_with("tcp"));
  };
  const char* const hinted = hints.fabric_attr->prov_name;
  return fits(variable("FI_PROVIDER")) && fits(hinted ? hinted : "");
}

bool suits(const Card& card, const fi_info& hints) {
  const Profile& profile = *card.profile;
  const bool has_hmem = profile.hmem != Hmem::none && !card.has("no_hmem") &&
                        (profile.hmem == Hmem::classifies_pointers || hints.domain_attr->mr_mode & FI_MR_HMEM);
  return (has_hmem || !(hints.caps & FI_HMEM)) && (profile.mode & ~hints.mode) == 0 &&
         (profile.mr_mode & ~hints.domain_attr->mr_mode) == 0 && (profile.has_atomics || !(hints.caps & FI_ATOMIC));
}

void start_library() {
  Cache::read_variables();
  rxm = {number_in("FI_OFI_RXM_BUFFER_SIZE", 16384), number_in("FI_OFI_RXM_MSG_TX_SIZE", 128),
         number_in("FI_OFI_RXM_MSG_RX_SIZE", 0), number_in("FI_UNIVERSE_SIZE", 1024)};
  std::istringstream words(variable("SHIM_CARDS"));
  for (std::string word; std::getline(words, word, ',');) {
    std::istringstream parts(word);
    std::string provider;
    std::getline(parts, provider, ':');
    Card card{nullptr, provider + "_" + std::to_string(cards.size())};
    for (const Profile& profile : profiles)
      if (profile.provider == provider) card.profile = &profile;
    demand(card.profile != nullptr, "SHIM_CARDS must name providers that the shim plays");
    for (std::string trait; std::getline(parts, trait, ':');)
      card.traits[trait.substr(0, trait.find('='))] = trait.substr(trait.find('=') + 1);
    cards.push_back(card);
  }
  if (!std::getenv("SHIM_REPORT")) return;
  std::atexit([] {
    std::printf(
        "pinnings=%zu most_pinned=%zu hooks=%zu domains=%zu card_accesses=%zu polled_accesses=%zu atomics=%zu\n",
        counters.pinnings, counters.most_pinned, counters.hooks, counters.domains, counters.card_accesses,
        counters.polled_accesses, counters.atomics);
  });
}

void describe_hardware(const Card& card, Entry& entry) {
  static fi_ops operations{.size = sizeof operations, .control = [](fid*, int, void*) { return -FI_ENOSYS; }};
  entry.network_type = card.has("ethernet") ? "Ethernet" : "InfiniBand";
  entry.link = {.speed = std::stoul(card.get("speed", "200")) * 1'000'000'000,
                .state = card.has("down") ? FI_LINK_DOWN : FI_LINK_UP,
                .network_type = entry.network_type.data()};
  entry.bus.bus_type = card.has("bus") ? FI_BUS_PCI : FI_BUS_UNSPEC;
  entry.bus.attr.pci.bus_id = std::stoi(card.get("bus", "0"));
  entry.nic = {.fid = {FI_CLASS_NIC, nullptr, &operations}, .bus_attr = &entry.bus, .link_attr = &entry.link};
  entry.info.nic = &entry.nic;
  entry.address.sin_family = AF_INET;
  if (inet_pton(AF_INET, card.get("ip").c_str(), &entry.address.sin_addr) != 1) return;
  entry.info.addr_format = FI_SOCKADDR_IN;
  entry.info.src_addr = &entry.address;
  entry.info.src_addrlen = sizeof entry.address;
}

fi_info& make_entry(Card& card, std::uint32_t version, const fi_info& hints) {
  const Profile& profile = *card.profile;
  Entry& entry = entries.emplace_back();
  entry.provider = profile.provider;
  entry.fabric_name = card.has("over_tcp") ? "autoselect_one:TCP-127.0.0.0/8" : "IB-0xfe80000000000000";
  if (card.has("gid")) entry.fabric_name = "EFA-fe80::" + card.get("gid");
  entry.tx = {.msg_order = profile.keeps_send_order ? FI_ORDER_SAS : 0,
              .inject_size = profile.needs_connections ? rxm.buffer : profile.inject_size,
              .size = profile.most_open_sends,
              .iov_limit = 1,
              .rma_iov_limit = 1};
  entry.rx = {.size = most_open_receives, .iov_limit = 1};
  entry.ep = {
      .type = FI_EP_RDM, .max_msg_size = largest_message, .mem_tag_format = UINT64_MAX >> (64 - profile.tag_bits)};
  entry.domain = {.name = card.name.data(),
                  .threading = FI_THREAD_DOMAIN,
                  .av_type = FI_AV_TABLE,
                  .mr_mode = profile.mr_mode,
                  .mr_key_size = profile.mr_mode & FI_MR_PROV_KEY ? 8U : 4U};
  entry.fabric = {.name = entry.fabric_name.data(), .prov_name = entry.provider.data(), .api_version = version};
  entry.info = {.caps = hints.caps,
                .mode = profile.mode,
                .tx_attr = &entry.tx,
                .rx_attr = &entry.rx,
                .ep_attr = &entry.ep,
                .domain_attr = &entry.domain,
                .fabric_attr = &entry.fabric};
  describe_hardware(card, entry);
  return entry.info;
}

}  // namespace

const Card& card_of(const fi_info& info) {
  auto card = cards.begin();
  while (card != cards.end() && card->name != info.domain_attr->name) ++card;
  demand(card != cards.end(), "a domain must be one that was listed");
  return *card;
}

}  // namespace shim

using shim::real;

int fi_getinfo(std::uint32_t version, const char*, const char*, std::uint64_t, const fi_info* hints, fi_info** found) {
  using namespace shim;
  if (version > fi_version()) return -FI_ENOSYS;
  const std::lock_guard lock(the_lock);
  static std::once_flag once;
  std::call_once(once, start_library);
  fi_info** end = found;
  for (Card& card : cards) {
    if (!is_allowed(card.profile->provider, *hints) || !suits(card, *hints)) continue;
    *end = &make_entry(card, version, *hints);
    end = &(*end)->next;
  }
  *end = is_allowed("tcp", *hints) ? find_tcp_on_loopback(*hints) : nullptr;
  listings.insert(*found);
  return *found ? 0 : -FI_ENODATA;
}

fi_info* fi_dupinfo(const fi_info* info) { return real<decltype(fi_dupinfo)>("fi_dupinfo", "FABRIC_1.3")(info); }

void fi_freeinfo(fi_info* info) {
  const std::lock_guard lock(shim::the_lock);
  if (!shim::listings.contains(info)) real<decltype(fi_freeinfo)>("fi_freeinfo", "FABRIC_1.3")(info);
}

const char* fi_strerror(int code) { return real<decltype(fi_strerror)>("fi_strerror", "FABRIC_1.0")(code); }

std::uint32_t fi_version() {
  const std::string version = shim::variable("SHIM_VERSION", "1.22");
  return FI_VERSION(std::stoi(version), std::stoi(version.substr(version.find('.') + 1)));
}

int fi_fabric(fi_fabric_attr* attributes, fid_fabric** made, void* context) {
  if (std::string_view(attributes->prov_name).starts_with("tcp"))
    return real<decltype(fi_fabric)>("fi_fabric", "FABRIC_1.1")(attributes, made, context);
  *made = shim::open_fabric(*attributes);
  return 0;
}

int fi_open(std::uint32_t version, const char* name, void*, std::size_t, std::uint64_t, fid** made, void*) {
  shim::demand(fi_version() >= FI_VERSION(1, 13), "fi_open must not be called in a version that lacks it");
  if (version < FI_VERSION(1, 13) || name != std::string_view("mr_cache")) return -FI_EINVAL;
  *made = shim::Cache::open_for_import();
  return 0;
}
