// The server's end of one rank's PMI-1 wire: a line of `key=value` fields each way.
#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "mpiexec/job.hpp"

namespace weft::tools {

class PmiConnection {
 public:
  PmiConnection(Job& job, int rank, Descriptor socket) : job_(job), rank_(rank), socket_(std::move(socket)) {}

  const Descriptor& socket() const { return socket_; }
  PmiStage stage() const { return stage_; }
  // Other MPIs speak PMI too.
  bool has_met_weft() const { return has_met_weft_; }

  // Answers the requests that have arrived, without waiting for more.
  void serve();
  void leave_barrier();
  // Talks on this socket until it closes, unless another of the rank's programs is in MPI.
  void admit(Descriptor caller);

 private:
  void answer(std::string_view request);
  void reply(const std::string& line);
  void lend(std::string_view what, const Descriptor& lent);
  void hang_up();
  void reject(std::string_view cause);

  Job& job_;
  int rank_;
  Descriptor socket_;
  std::optional<Descriptor> set_aside_;  // The rank's own socket, while a caller has its place.
  std::string received_;
  PmiStage stage_ = PmiStage::never_initialized;
  bool in_barrier_ = false, has_met_weft_ = false;
};

}  // namespace weft::tools
