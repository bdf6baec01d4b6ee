// Which parts of the machine a set of CPUs lies in, as sysfs describes them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::hardware {

// The levels, by hwloc's names, from the largest to the smallest.
inline constexpr std::array<std::string_view, 9> level_names{"Machine", "Package", "Die",  "NUMANode", "L3Cache",
                                                             "L2Cache", "L1Cache", "Core", "PU"};
inline constexpr int level_count = level_names.size();

// Takes hwloc's names and their usual synonyms, in any case, with or without "hwloc://".
std::optional<int> level_named(std::string_view name);

// For each level, the number of the one part that holds all of the CPUs, or else one of these two.
using Location = std::array<int, level_count>;
inline constexpr int spread = -1;  // over several parts
inline constexpr int absent = -2;  // the machine has no such level, or does not tell

// `cpus` is sorted and not empty.
Location locate(const std::vector<int>& cpus, const std::string& cpu_folder = "/sys/devices/system/cpu");

// Those on which the calling thread may run.
std::vector<int> allowed_cpus();

}  // namespace weft::hardware
