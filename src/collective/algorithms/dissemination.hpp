// The dissemination barrier: log2(P) rounds of empty messages. In round k a rank signals the one 2^k further on, so
// after each round it has heard from twice as many, directly or not.
#pragma once

#include "collective/team.hpp"

namespace weft::collective::dissemination {

Task barrier(Call call);

}  // namespace weft::collective::dissemination
