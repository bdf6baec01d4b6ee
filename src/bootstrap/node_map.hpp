// Which ranks share a node, and the text that launchers say it in: "(vector,(0,2,4),(2,1,3))".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

// The node of each of `size` ranks, numbered in the order of their first ranks. Nothing if the text is no mapping.
std::optional<std::vector<int>> parse_process_mapping(std::string_view mapping, int size);
std::string format_process_mapping(const std::vector<int>& nodes);
std::vector<int> number_by_first_rank(std::vector<int> nodes);

// The same text in all processes that can reach each other's abstract Unix sockets.
std::string host_identity();

// For a launcher that does not know: rank 0 reads where every rank is, and tells the others. Every rank calls it.
std::vector<int> find_nodes_by_exchange(Launcher& launcher);

}  // namespace weft::bootstrap
