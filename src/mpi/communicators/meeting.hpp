// How two groups come to know each other, whether or not they belong to one job.
#pragma once

#include <functional>

#include "collective/team.hpp"

namespace weft::mpi {

// Sends the first buffer to the other group's leader, and fills the second from it.
using Swap = std::function<void(const datatype::Buffer& ours, const datatype::Buffer& theirs)>;

struct Meeting {
  messaging::Context context;  // a new one, on which the two groups agree
  messaging::PeerList remote;
  std::shared_ptr<const void> pin;  // keeps those peers until a communicator does
};

// Collective over `local`. The leader calls `reach`; if that or a swap fails, every member does.
Meeting meet(collective::Team& local, int leader, const std::function<Swap()>& reach);

// For leaders that can send each other messages, under the context, traffic and tag of `bridge`.
Swap swap_by_messages(std::shared_ptr<collective::Team> bridge, int peer);
// For leaders that have a socket between them, which must outlive the result.
Swap swap_by_socket(messaging::Engine& engine, int socket);

}  // namespace weft::mpi
