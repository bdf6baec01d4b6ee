// What a collective's arguments mean on this rank. An argument is checked only where it has a meaning.
#pragma once

#include "collective/collectives.hpp"
#include "mpi/messages/addressing.hpp"

namespace weft::mpi {

// A rank's part in a collective that has a root. Between two groups, the root's fellows have none.
struct Role {
  Role(const Communicator& comm, int root)
      : root(root == this_root ? collective::own_root : root),
        is_root(root == (comm.is_inter() ? this_root : comm.rank())),
        is_leaf(is_partner(comm, root)),
        common_root(comm.is_inter() ? collective::Signature::none : root) {
    if (!is_leaf && !(comm.is_inter() && (root == this_root || root == proc_null)))
      fail_rank(comm, "root", root, ErrorClass::root);
  }

  bool takes_part() const { return is_root || is_leaf; }

  int root;         // for the algorithms
  bool is_root;     // has a block for each leaf
  bool is_leaf;     // has one block; within a group, so has the root
  int common_root;  // for the signature
};

inline bool is_in_place(const Communicator& comm, const void* address) {
  return address == in_place && !comm.is_inter();
}

}  // namespace weft::mpi
