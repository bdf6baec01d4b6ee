// A spawned job: Weft's own mpiexec, run as a child of this process. So spawning needs nothing of the launcher that
// started this job.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace weft::mpi {

class ChildJob {
 public:
  // Gets the exit status of a job that has failed after it was adopted, and before it was detached.
  using OnFailure = std::function<void(int status)>;

  // `assignment` is added to the environment.
  ChildJob(std::vector<std::string> arguments, const std::string& assignment, OnFailure on_failure);
  // Waits for the job's end. One that was not adopted is ended.
  ~ChildJob();

  // Fails if the job has ended already.
  void require_running() const;
  void adopt();
  // From now on, neither this process's failure nor the job's ends the other.
  void detach();
  bool has_ended() const { return state_ == State::ended; }

 private:
  enum class State { starting, adopted, detached, ended };

  void await_end(const OnFailure& on_failure);
  void signal_launcher(int signal);

  std::mutex reaping_;  // while it is held, the launcher's process id is not given to another
  std::atomic<State> state_ = State::starting;
  pid_t launcher_ = 0;
  int status_ = 0;
  std::thread thread_;
};

}  // namespace weft::mpi
