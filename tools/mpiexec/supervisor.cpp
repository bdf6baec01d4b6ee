#include "mpiexec/supervisor.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/settings.hpp"
#include "bootstrap/environment.hpp"
#include "mpiexec/job.hpp"
#include "mpiexec/node.hpp"
#include "mpiexec/output.hpp"
#include "mpiexec/tree/subtree.hpp"

namespace weft::tools {
namespace {

using namespace std::chrono_literals;

// Ranks often fail together, and the one that prints why may not be the first to exit.
constexpr auto time_to_exit_unasked = 200ms;
constexpr auto time_to_obey_sigterm = 300ms;
// Ranks that the user has asked to stop may be saving their work.
constexpr auto time_to_obey_user = 3s;
// `timeout` sends its signal twice at once, which is not the user insisting.
constexpr auto time_between_requests = 500ms;
// For output that is still passing through a rank's child, such as tee.
constexpr auto time_for_late_output = 1s;
// For ssh or srun, once the agents are done.
constexpr auto time_for_starters_to_exit = 2s;
constexpr int timed_out_status = 124;

using Limit = std::optional<Clock::duration>;

bool asks_to_stop(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT; }

class Supervisor {
 public:
  Supervisor(const Plan& plan, const Signals& signals, Parent* parent)
      : parent_(parent),
        job_(plan, parent ? &parent->link() : nullptr),
        output_(plan, parent ? parent->output() : STDOUT_FILENO, parent ? parent->errors() : STDERR_FILENO, !parent),
        node_(job_, output_),
        subtree_(job_, output_, signals.initial_mask),
        signals_(signals),
        signal_reader_(signalfd(-1, &signals.watched, SFD_CLOEXEC | SFD_NONBLOCK)) {
    if (!signal_reader_.is_open()) fail_with_errno("watch for signals");
  }

  int run(Topology& topology) {
    start(topology);
    wait_for_ranks();
    job_.conclude();
    if (!job_.failure()) {
      subtree_.broadcast(Kind::job_succeeded);
      serve_until([&] { return job_.failure() || !output_.has_open_sources(); }, time_for_late_output);
    }
    const bool has_failed = job_.failure().has_value();
    if (has_failed) end_ranks();
    wait_for_other_hosts();
    if (has_failed) kill_all_but_detached_jobs();
    output_.close_sources();
    flush_output();
    return parent_ ? take_leave() : report();
  }

 private:
  void start(Topology& topology) {
    const Plan& plan = job_.plan();
    try {
      subtree_.start();
    } catch (const Failure& failure) {
      return job_.fail(failure);
    }
    const std::string where = parent_ || !plan.below.empty() ? text("on {}: ", plan.here.host) : "";
    try {
      if (plan.here.ranks.empty()) return;
      node_.start_ranks(topology, {parent_ ? parent_->environment() : plan.environment,
                                   parent_ ? parent_->input() : STDIN_FILENO, signals_.initial_mask});
    } catch (const Failure& failure) {
      job_.fail({failure.status, where + failure.message});
    } catch (const Error& error) {
      job_.fail({exit_status::failed, where + error.what()});
    }
  }

  // Returns false if the time ran out first.
  bool serve_until(const std::function<bool()>& done, Limit limit = std::nullopt) {
    if (parent_) obey_parent();  // Orders may have come with the plan.
    for (const Time start = Clock::now(); !done();) {
      Poller poller;
      if (limit && poller.is_due(start + *limit)) return false;
      look_for_deadlock(poller);
      if (const auto question = job_.lookout().take_question(poller)) {
        answer_question(*question);
        poller.wake_by(poller.now());
      }
      node_.watch(poller);
      subtree_.watch(poller);
      if (parent_) parent_->watch(poller);
      output_.advance(poller);
      poller.watch(signal_reader_.number(), POLLIN, [this] { read_signals(); });
      poller.wait();
      if (parent_) obey_parent();
      node_.advance();
      subtree_.advance();
      spread_news_of_failures();
      open_barrier_if_due();
      if (const auto failure = output_.failure()) job_.fail(*failure);
    }
    return true;
  }

  void look_for_deadlock(Poller& poller) {
    if (job_.failure() || subtree_.is_starting()) return;
    if (const std::optional<bool> collects = job_.survey().due(poller)) {
      begin_survey(*collects);
      poller.wake_by(poller.now());
    }
    const auto report = job_.survey().take_report();
    if (!report) return;
    if (ends_deadlocks_)
      job_.fail({exit_status::failed, *report});
    else
      output_.say(text("weft: {}\n  The job is left running, as {} asks.\n", *report, settings::end_deadlocks.name));
    poller.wake_by(poller.now());
  }

  void begin_survey(bool collects) {
    subtree_.broadcast(Kind::survey, {collects ? "1" : "0"});
    job_.survey().begin(collects, node_.are_all_in_mpi());
    job_.lookout().keep(job_.survey().notices());
  }

  void answer_question(int question) {
    subtree_.broadcast(Kind::question, {std::to_string(question)});
    job_.lookout().look_for_question(question, node_.live_ranks());
  }

  // A spawned job gets SIGTERM whenever its parent fails, and that has its own report.
  void look_before_end(bool insists = false) {
    if (!job_.plan().environment.get(bootstrap::parent_variable))
      job_.lookout().look_before_end(node_.has_met_weft() ? node_.live_ranks() : LiveRanks(), insists);
  }

  void note_time_is_up() {
    subtree_.broadcast(Kind::time_is_up);
    look_before_end(true);
  }

  void let_ranks_pass_debugger() {
    if (!job_.plan().waits_for_debugger) return;
    subtree_.broadcast(Kind::debugger_is_ready);
    node_.let_ranks_pass_debugger();
  }

  void spread_news_of_failures() {
    if (const Words ranks = job_.take_newly_lost(); !ranks.empty()) subtree_.broadcast(Kind::ranks_lost, ranks);
    if (const std::string lines = job_.take_notices(); !lines.empty()) output_.say(lines);
  }

  void open_barrier_if_due() {
    if (!job_.open_barrier()) return;
    subtree_.broadcast(Kind::barrier_opens);
    node_.open_barrier();
  }

  void obey_parent() {
    while (const auto message = parent_->link().receive()) obey(*message);
    if (parent_->link().loss() && !has_taken_leave_) throw Failure{exit_status::failed};
  }

  void obey(const Message& message) {
    const Words& fields = message.fields;
    switch (message.kind) {
      case Kind::value:
        return job_.take_fetched(message.text(0), fields.size() > 1 ? Job::Value(fields[1]) : std::nullopt);
      case Kind::name_answer: return job_.take_name_answer(fields.empty() ? std::nullopt : Job::Value(fields[0]));
      case Kind::barrier_opens: return job_.take_barrier_opening();
      case Kind::ranks_lost: return job_.learn_of_lost(fields);
      case Kind::signal: return pass_on(message.number(0));
      case Kind::survey: return begin_survey(message.number(0) != 0);
      case Kind::question: return answer_question(message.number(0));
      case Kind::time_is_up: return note_time_is_up();
      case Kind::debugger_is_ready: return let_ranks_pass_debugger();
      case Kind::job_succeeded: has_job_succeeded_ = true; return;
      case Kind::job_failed: return job_.fail({exit_status::failed});
      default: parent_->take_stream_message(message);
    }
  }

  bool has_running_ranks() const { return node_.has_running_ranks() || subtree_.has_running_ranks(); }

  Limit time_left() const {
    const std::optional<int> seconds = job_.plan().time_limit_seconds;
    return seconds ? Limit(started_at_ + std::chrono::seconds(*seconds) - Clock::now()) : std::nullopt;
  }

  void wait_for_ranks() {
    // The launcher alone reports the time limit.
    if (!serve_until([&] { return job_.failure() || !has_running_ranks(); }, parent_ ? Limit() : time_left())) {
      note_time_is_up();
      job_.fail({timed_out_status,
                 text("the job did not end within its time limit of {} s", *job_.plan().time_limit_seconds)});
    }
    if (!parent_ || job_.failure()) return;
    // What the ranks have left running lives on only if all the others end well too.
    parent_->link().send(Kind::ranks_ended);
    serve_until([&] { return job_.failure() || has_job_succeeded_; });
  }

  void end_ranks() {
    subtree_.end();
    const auto all_ended = [&] { return !node_.has_running_ranks(); };
    if (asked_to_stop_at_) {
      // The program inside a wrapper script outlives the script, and holds its streams.
      serve_until([&] { return all_ended() && !output_.has_open_sources(); }, time_to_obey_user);
    } else if (!serve_until([&] { return node_.all_ended_or_aborted(); }, time_to_exit_unasked)) {
      // Reading their stacks may have used that time up.
      serve_until([&] { return !node_.has_crashed_rank(); }, time_to_exit_unasked);
      node_.signal_ranks(SIGTERM);
      serve_until(all_ended, time_to_obey_sigterm);
    }
    node_.signal_ranks(SIGKILL);
  }

  // A spawned job that has disconnected does not share this one's failure, and its output passes through here. It does
  // share the time limit and the user's wish to stop.
  void kill_all_but_detached_jobs() {
    if (asked_to_stop_at_ || time_left().value_or(1s) <= 0s) return node_.kill_everything();
    node_.kill_everything(&detached_jobs_);
    if (detached_jobs_.empty()) return;
    output_.say("weft: the job has failed, but one that it spawned and disconnected from goes on. Waiting for that\n");
    serve_until([&] { return detached_jobs_.empty() || asked_to_stop_at_; }, time_left());
    node_.kill_everything();
  }

  void wait_for_other_hosts() {
    serve_until([&] { return subtree_.is_done(); }, patience_with_reader());
    const auto starters_exited = [&] { return !subtree_.has_running_starters(); };
    for (const int signal : {SIGTERM, SIGKILL})
      if (!serve_until(starters_exited, time_for_starters_to_exit)) subtree_.signal_starters(signal);
  }

  Limit patience_with_reader() const { return asked_to_stop_at_ ? Limit(time_for_late_output) : std::nullopt; }

  void flush_output() {
    serve_until([&] { return output_.is_flushed(); }, patience_with_reader());
  }

  int report() {
    if (!job_.failure()) return EXIT_SUCCESS;
    Failure failure = *job_.failure();
    const std::string places = job_.lookout().postmortem().describe();
    if (failure.message.empty() && !places.empty())
      failure.message = asked_to_stop_at_ ? "the job was told to end" : "the job has failed";
    output_.say(failure.line() + places);
    flush_output();
    output_.say(job_.lookout().postmortem().write_profile_so_far());
    flush_output();
    return failure.status;
  }

  // The parent hangs up first, since closing a socket with unread heartbeats would discard the last messages.
  int take_leave() {
    parent_->close_output();
    serve_until([&] { return parent_->has_sent_all_output(); });
    parent_->link().send(Kind::done);
    has_taken_leave_ = true;
    serve_until([&] { return parent_->link().loss().has_value(); });
    return EXIT_SUCCESS;
  }

  void read_signals() {
    for (signalfd_siginfo info{}; read(signal_reader_.number(), &info, sizeof info) > 0;) {
      const int signal = static_cast<int>(info.ssi_signo);
      if (signal == guardian_lost_signal()) throw Failure{exit_status::of_signal(SIGKILL)};
      if (signal == SIGCHLD) {
        reap();
      } else if (signal == process_table_signal) {
        if (job_.process_table().is_complete()) let_ranks_pass_debugger();
      } else if (parent_) {
        signal_own_ranks(signal);  // A batch system signals every agent itself.
      } else if (asks_to_stop(signal)) {
        ask_to_stop(signal);
      } else {
        pass_on(signal);
      }
    }
  }

  void signal_own_ranks(int signal) {
    if (signal == SIGTERM) look_before_end();
    node_.signal_ranks(signal);
  }

  void reap() {
    int status = 0;
    for (pid_t process; (process = waitpid(-1, &status, WNOHANG)) > 0;) {
      // A batch system may reach a rank first.
      if (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM && !job_.failure() &&
          job_.plan().tolerance == Tolerance::none)
        look_before_end();
      detached_jobs_.erase(process);
      node_.process_ended(process, status);
      subtree_.process_ended(process, status);
    }
  }

  void ask_to_stop(int signal) {
    if (asked_to_stop_at_ && Clock::now() < *asked_to_stop_at_ + time_between_requests) return;
    if (asked_to_stop_at_ || !has_running_ranks()) throw Failure{exit_status::of_signal(signal)};
    pass_on(signal);
  }

  void pass_on(int signal) {
    subtree_.broadcast(Kind::signal, {std::to_string(signal)});
    signal_own_ranks(signal);
    if (!asks_to_stop(signal)) return;
    asked_to_stop_at_ = Clock::now();
    job_.expect_signal(signal);
    if (subtree_.is_starting()) job_.fail({exit_status::of_signal(signal)});
  }

  Parent* parent_;
  const bool ends_deadlocks_ = !parent_ && settings::end_deadlocks.enabled();
  Job job_;
  Output output_;
  Node node_;
  Subtree subtree_;
  const Signals& signals_;
  Descriptor signal_reader_;
  const Time started_at_ = Clock::now();
  std::set<pid_t> detached_jobs_;
  std::optional<Time> asked_to_stop_at_;
  bool has_job_succeeded_ = false;
  bool has_taken_leave_ = false;
};

}  // namespace

int supervise(const Plan& plan, Topology& local_topology, const Signals& signals, Parent* parent) {
  return Supervisor(plan, signals, parent).run(local_topology);
}

}  // namespace weft::tools
