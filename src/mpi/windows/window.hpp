// A window: a segment of remote memory, the epochs in which it may be accessed, and what the user attaches to it.
#pragma once

#include "mpi/attributes.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/windows/epochs.hpp"

namespace weft::mpi {

class Window final : public HandlerOwner {
 public:
  // Collective over `comm`.
  Window(Communicator& comm, Flavor flavor, const remote::Contribution& own);

  const remote::Target& target(int rank) { return memory.target(checked(rank)); }
  const remote::Target& described_target(int rank) { return memory.described_target(checked(rank)); }

  // The value of a predefined attribute.
  AttributeValue describe(const Keyval& keyval, const Abi& abi) const;
  std::string name() const;
  void set_name(std::string_view name);
  std::map<std::string, std::string> hints() const;
  void add_hints(const Info* info);

  const Flavor flavor;
  Runtime& runtime;
  const std::shared_ptr<Session> session;
  remote::Window memory;
  Epochs epochs;
  Attributes attributes;

 private:
  int checked(int rank) const {
    if (rank < 0 || rank >= memory.size()) fail_target(rank);
    return rank;
  }
  [[noreturn]] void fail_target(int rank) const;

  const messaging::JobTokens pins_;  // of ranks in other jobs, since the communicator may end first
  const remote::Target& own_;
  const int unit_;            // where MPI_WIN_DISP_UNIT points
  mutable std::mutex mutex_;  // guards the rest
  std::string name_;
  std::map<std::string, std::string> hints_;
};

}  // namespace weft::mpi
