// Sends real messages through this host's cards.
#pragma once

#include "transport/ofi/library.hpp"

namespace weft::doctor {

// There and back, between endpoints of this process. One endpoint serves if the cards are the same.
// Returns what went wrong, or nothing.
std::string test_cards(const transport::ofi::Library& library, fi_info& first, fi_info& second);

}  // namespace weft::doctor
