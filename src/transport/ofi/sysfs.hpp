// What the kernel says of network cards, which can be known before libfabric loads.
#pragma once

#include <string>
#include <vector>

namespace weft::transport::ofi {

// A path below /sys, or below SYSFS_PATH if that is set, as for libibverbs.
std::string in_sysfs(const std::string& path);

// The names of the cards of a class, such as "infiniband".
std::vector<std::string> cards_in_class(const std::string& name);
// Of every class that a fast provider drives.
std::vector<std::string> fast_cards();

// The memory node that holds all the CPUs of this thread, or a negative number.
int own_numa_node();

}  // namespace weft::transport::ofi
