#include "transport/ofi/sysfs.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/hardware.hpp"
#include "bootstrap/environment.hpp"

namespace weft::transport::ofi {

std::string in_sysfs(const std::string& path) {
  const std::string root = bootstrap::variable("SYSFS_PATH");
  return text("{}/{}", root.empty() ? "/sys" : root, path);
}

std::vector<std::string> cards_in_class(const std::string& name) {
  std::vector<std::string> cards;
  std::error_code absent;
  for (const auto& card : std::filesystem::directory_iterator(in_sysfs("class/" + name), absent))
    cards.push_back(card.path().filename());
  std::ranges::sort(cards);
  return cards;
}

std::vector<std::string> fast_cards() {
  std::vector<std::string> cards = cards_in_class("cxi");
  std::ranges::move(cards_in_class("infiniband"), std::back_inserter(cards));
  return cards;
}

int own_numa_node() {
  constexpr auto level = std::ranges::find(hardware::level_names, "NUMANode") - hardware::level_names.begin();
  return hardware::locate(hardware::allowed_cpus(), in_sysfs("devices/system/cpu"))[level];
}

}  // namespace weft::transport::ofi
