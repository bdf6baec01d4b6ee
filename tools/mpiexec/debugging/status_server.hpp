// The launcher's side of `weft status --stacks`. All who ask at one time get the answer to one question to the hosts.
#pragma once

#include "base/descriptor.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/poller.hpp"
#include "status/stacks.hpp"

namespace weft::tools {

class StatusServer {
 public:
  explicit StatusServer(const Plan& plan);

  // The number of a new question, from 1 on, which the caller passes on to the hosts.
  std::optional<int> take_question(Poller& poller);
  void add(int question, Stack stack);

 private:
  void answer_askers();

  const Plan& plan_;
  Descriptor socket_;
  std::vector<Descriptor> askers_;
  int question_ = 0;
  std::optional<Time> answer_due_;
  std::vector<Stack> stacks_;
};

}  // namespace weft::tools
