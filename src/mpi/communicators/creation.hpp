// Collective helpers for making communicators.
#pragma once

#include <vector>

#include "mpi/communicators/communicator.hpp"

namespace weft::mpi {

// It inherits the parent's error handler and session, and is not yet open.
std::shared_ptr<Communicator> make_child(const Communicator& parent, messaging::PeerList members, int rank,
                                         messaging::PeerList remote = {});

// Collective over `parent`, whose ranks know their new groups. Null for one that is not among its `members`.
std::shared_ptr<Communicator> create(Communicator& parent, const messaging::PeerList& members,
                                     const messaging::PeerList& remote = {});
// As MPI_Comm_split. Null where `color` is `undefined`.
std::shared_ptr<Communicator> split(Communicator& parent, Count color, int key);

// Sends lists[r] to rank r of an intracommunicator, and returns the list that each rank sent here.
using Lists = std::map<int, std::vector<int>>;
Lists exchange_lists(Communicator& comm, const Lists& lists);

}  // namespace weft::mpi
