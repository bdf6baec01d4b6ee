#pragma once

#include "doctor/findings.hpp"
#include "transport/ofi/domain.hpp"

namespace weft::doctor {

// Says for each GPU how its bytes would travel through this card, and why.
void check_ways_from_gpus(Findings& findings, const transport::ofi::Library& library, fi_info& card, bool has_rdma);

}  // namespace weft::doctor
