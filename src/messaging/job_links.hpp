// A process's ties to other jobs: those that it has spawned or connected to.
#pragma once

#include "messaging/engine.hpp"
#include "transport/socket/links.hpp"

namespace weft::messaging {

// The way to other jobs, which is opened when it is first asked for.
transport::socket::Links& open_links(Engine& engine);
// Returns when all that is for other jobs has left.
void leave_other_jobs(Engine& engine);
// Gives back what is kept for the jobs that this process has nothing more to do with.
void forget_unused_jobs(Engine& engine);

transport::socket::Name name_in_every_job(Engine& engine, int peer);

using JobTokens = std::vector<std::shared_ptr<const void>>;
// While these are held, the death of one of the peers' jobs ends this one.
JobTokens bonds_with(Engine& engine, const PeerList& peers);
// While these are held, the peers' numbers stand for the same processes.
JobTokens pins_of(Engine& engine, const PeerList& peers);

}  // namespace weft::messaging
