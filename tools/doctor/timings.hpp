// Times messages for the report: of several sizes within a host and between two, and between all ranks at once.
#pragma once

#include "doctor/job.hpp"
#include "messaging/engine.hpp"

namespace weft::doctor {

// Collective. Of each pair, the lower rank gets the timings. `trouble` is as for `play_ping_pong`.
std::vector<Timing> time_messages(messaging::Engine& engine, bootstrap::Launcher& launcher, std::string& trouble);

// `of_ranks` has those of all ranks, in their order. A failure becomes a finding.
void add_timings(Examination& job, std::vector<Timing> of_ranks);

}  // namespace weft::doctor
