// Tries the links between hosts, and judges them.
#pragma once

#include "doctor/job.hpp"
#include "messaging/engine.hpp"

namespace weft::doctor {

// Collective. Each host tries up to 32 others. `trouble` is where the engine leaves a failure of the network.
std::vector<Link> try_links(messaging::Engine& engine, bootstrap::Launcher& launcher,
                            const std::function<std::string(int node)>& host_of, std::string& trouble);

void judge_links(Examination& job);

}  // namespace weft::doctor
