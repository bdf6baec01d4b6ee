// A host that this one has started, together with all the hosts below that.
#pragma once

#include "mpiexec/job.hpp"
#include "mpiexec/output.hpp"
#include "mpiexec/tree/relay.hpp"
#include "mpiexec/tree/starter.hpp"

namespace weft::tools {

class Branch {
 public:
  // `starter` is the remote shell that carries the link, if one does.
  Branch(Job& job, Output::RankEnds streams, const Plan& its_plan, Link link, Starter* starter);

  void watch(Poller& poller);
  // Acts on what has arrived.
  void advance();
  void send(Kind kind, const Words& fields);
  // Hangs up, which makes the host kill its ranks.
  void drop();

  bool is_starting() const { return link_ && !link_->is_established(); }
  bool has_running_ranks() const { return link_ && !ranks_ended_; }
  // Whether all its output is here, or never will be.
  bool is_done() const { return !link_ && output_.has_ended() && errors_.has_ended(); }

 private:
  void take(const Message& message);
  void explain_loss();
  void hang_up();

  Job& job_;
  const Job::Party party_ = job_.add_branch();
  std::string host_;
  Words ranks_;  // Of all its hosts, if the job can outlive them.
  std::optional<Link> link_;
  Starter* starter_;
  std::optional<StreamSender> input_;
  StreamReceiver output_, errors_;
  bool ranks_ended_ = false;
  std::optional<Time> explanation_due_;
};

}  // namespace weft::tools
