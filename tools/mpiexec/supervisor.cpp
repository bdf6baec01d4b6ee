#include "mpiexec/supervisor.hpp"

#include <sys/signalfd.h>

#include "mpiexec/job.hpp"
#include "mpiexec/node.hpp"
#include "mpiexec/output.hpp"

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
constexpr int timed_out_status = 124;

class Supervisor {
 public:
  Supervisor(const Plan& plan, const Signals& signals)
      : job_(plan),
        output_(plan.label_output),
        node_(job_, output_, 0),
        signals_(signals),
        signal_reader_(signalfd(-1, &signals.watched, SFD_CLOEXEC | SFD_NONBLOCK)) {
    if (!signal_reader_.is_open()) fail_with_errno("watch for signals");
  }

  int run(Topology& topology) {
    node_.start_ranks(topology, signals_.initial_mask);
    wait_for_ranks();
    if (!job_.failure())
      serve_until([&] { return job_.failure() || !output_.has_open_sources(); }, time_for_late_output);
    if (job_.failure()) end_ranks();
    output_.close_sources();
    flush_output();
    if (!job_.failure()) return EXIT_SUCCESS;
    output_.say(job_.failure()->line());
    flush_output();
    return job_.failure()->status;
  }

 private:
  // Returns false if the time ran out first.
  bool serve_until(const std::function<bool()>& done, std::optional<Clock::duration> limit = std::nullopt) {
    for (const Time start = Clock::now(); !done();) {
      Poller poller;
      if (limit && poller.is_due(start + *limit)) return false;
      node_.watch(poller);
      output_.advance(poller);
      poller.watch(signal_reader_.number(), POLLIN, [this] { read_signals(); });
      poller.wait();
      if (job_.open_barrier()) node_.open_barrier();
      if (const auto failure = output_.failure()) job_.fail(*failure);
    }
    return true;
  }

  void wait_for_ranks() {
    const std::optional<int> seconds = job_.plan().time_limit_seconds;
    const auto limit = seconds ? std::optional<Clock::duration>(std::chrono::seconds(*seconds)) : std::nullopt;
    if (!serve_until([&] { return job_.failure() || !node_.has_running_ranks(); }, limit))
      job_.fail({timed_out_status, text("the job did not end within its time limit of {} s", *seconds)});
  }

  void end_ranks() {
    const auto all_ended = [&] { return !node_.has_running_ranks(); };
    if (asked_to_stop_at_) {
      // The program inside a wrapper script outlives the script, and holds its streams.
      serve_until([&] { return all_ended() && !output_.has_open_sources(); }, time_to_obey_user);
    } else if (!serve_until([&] { return node_.all_ended_or_aborted(); }, time_to_exit_unasked)) {
      node_.signal_ranks(SIGTERM);
      serve_until(all_ended, time_to_obey_sigterm);
    }
    node_.kill_everything();
  }

  void flush_output() {
    serve_until([&] { return output_.is_flushed(); },
                asked_to_stop_at_ ? std::optional<Clock::duration>(time_for_late_output) : std::nullopt);
  }

  void read_signals() {
    for (signalfd_siginfo info{}; read(signal_reader_.number(), &info, sizeof info) > 0;) {
      const int signal = static_cast<int>(info.ssi_signo);
      if (signal == SIGCHLD)
        node_.reap();
      else if (signal == guardian_lost_signal())
        throw Failure{exit_status::of_signal(SIGKILL)};
      else if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
        ask_to_stop(signal);
      else
        node_.signal_ranks(signal);
    }
  }

  void ask_to_stop(int signal) {
    if (asked_to_stop_at_ && Clock::now() < *asked_to_stop_at_ + time_between_requests) return;
    if (asked_to_stop_at_ || !node_.has_running_ranks()) throw Failure{exit_status::of_signal(signal)};
    asked_to_stop_at_ = Clock::now();
    job_.expect_signal(signal);
    node_.signal_ranks(signal);
  }

  Job job_;
  Output output_;
  Node node_;
  const Signals& signals_;
  Descriptor signal_reader_;
  std::optional<Time> asked_to_stop_at_;
};

}  // namespace

int supervise(const Plan& plan, Topology& local_topology, const Signals& signals) {
  return Supervisor(plan, signals).run(local_topology);
}

}  // namespace weft::tools
