#include "mpi/communicators/creation.hpp"

namespace weft::mpi {

std::shared_ptr<Communicator> split(Process&, Communicator& parent, int color, int) {
  return color == undefined ? nullptr : std::make_shared<Communicator>(parent.members(), parent.rank());
}

std::vector<std::vector<int>> exchange_lists(Communicator&, const std::vector<std::vector<int>>& lists) {
  return lists;
}

}  // namespace weft::mpi
