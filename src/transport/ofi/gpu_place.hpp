// Where a rank's GPU lies among the PCI devices, which can be told before the program has touched it.
#pragma once

#include <string>

namespace weft::transport::ofi {

// Whether the program could have memory on a GPU, and the settings let a card reach that.
bool may_move_gpu_memory();

// The folder in sysfs of the one GPU that the vendor's variable lets this rank see. Empty if there is no such one.
std::string own_gpu();

}  // namespace weft::transport::ofi
