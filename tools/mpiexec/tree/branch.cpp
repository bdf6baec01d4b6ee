#include "mpiexec/tree/branch.hpp"

#include "mpiexec/channel.hpp"
#include "mpiexec/tree/plan_coding.hpp"

namespace weft::tools {
namespace {

// A remote shell closes its output before it says why and exits.
constexpr std::chrono::milliseconds time_to_explain(500);

}  // namespace

Branch::Branch(Job& job, Output::RankEnds streams, const Plan& its_plan, Link link, Starter* starter)
    : job_(job),
      host_(its_plan.here.host),
      link_(std::move(link)),
      starter_(starter),
      output_(STDOUT_FILENO, std::move(streams.output)),
      errors_(STDERR_FILENO, std::move(streams.errors)) {
  if (its_plan.reads_input(its_plan.here)) input_.emplace(STDIN_FILENO, duplicate(STDIN_FILENO));
  link_->send(Kind::plan, encode_plan(its_plan));
  if (its_plan.tolerance == Tolerance::none) return;
  for (const int rank : its_plan.here.ranks) ranks_.push_back(std::to_string(rank));
  for (const Share& share : its_plan.below)
    for (const int rank : share.ranks) ranks_.push_back(std::to_string(rank));
}

void Branch::watch(Poller& poller) {
  for (StreamReceiver* stream : {&output_, &errors_}) stream->watch(poller, link_ ? &*link_ : nullptr);
  if (!link_) return;
  link_->watch(poller);
  if (input_ && link_->is_established()) input_->watch(poller, *link_);
  if (explanation_due_) poller.wake_by(*explanation_due_);
}

void Branch::advance() {
  while (const auto message = link_ ? link_->receive() : std::nullopt) take(*message);
  if (link_ && link_->loss()) explain_loss();
}

void Branch::take(const Message& message) {
  switch (message.kind) {
    case Kind::put: return job_.put(message.text(0), message.text(1));
    case Kind::get:
      return job_.get(message.text(0), [this, key = message.text(0)](const Job::Value& value) {
        send(Kind::value, value ? Words{key, *value} : Words{key});
      });
    case Kind::name_request:
      return job_.serve_name({message.text(0), message.text(1), message.text(2)}, [this](const Job::Value& value) {
        send(Kind::name_answer, value ? Words{*value} : Words());
      });
    case Kind::one_in_barrier: return job_.note_waiting_rank();
    case Kind::all_in_barrier: return job_.enter_barrier(party_);
    case Kind::ranks_lost: return job_.report_lost(message.fields);
    case Kind::departure: return job_.note_departure(message.text(0));
    case Kind::failure: return job_.fail({message.number(0), message.text(1)});
    case Kind::tolerated_failure: return job_.tolerate({message.number(0), message.text(1)});
    case Kind::standing:
    case Kind::surveyed: return job_.survey().take(message);
    case Kind::started: return job_.process_table().add(Coder::decode<StartedRanks>(message.text(0)));
    case Kind::sight: return job_.lookout().take(message);
    case Kind::ranks_ended: ranks_ended_ = true; return job_.excuse(party_);
    case Kind::done: return hang_up();
    default:
      if (input_) input_->take(message);
      output_.take(message);
      errors_.take(message);
  }
}

void Branch::explain_loss() {
  if (!explanation_due_) explanation_due_ = Clock::now() + time_to_explain;
  const bool is_shell_closing = starter_ && !link_->is_silent();
  if (is_shell_closing && starter_->is_running() && Clock::now() < *explanation_due_) return;
  std::string cause = *link_->loss();
  if (starter_) cause = starter_->is_running() ? text("{}; {}", cause, starter_->report()) : starter_->report();
  if (link_->is_established())
    job_.lose(ranks_ended_ ? Words() : ranks_, {exit_status::failed, text("lost the host {}: {}", host_, cause)});
  else
    job_.fail({exit_status::failed, text("cannot start ranks on {}: {}", host_, cause)});
  job_.excuse(party_);
  drop();
}

void Branch::send(Kind kind, const Words& fields) {
  if (link_) link_->send(kind, fields);
}

void Branch::drop() {
  if (starter_) starter_->signal(SIGTERM);
  hang_up();
}

void Branch::hang_up() {
  link_.reset();
  output_.end();
  errors_.end();
}

}  // namespace weft::tools
