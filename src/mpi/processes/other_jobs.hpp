// What a process keeps for its dealings with other jobs: its ports, its published names, its parent and its children.
#pragma once

#include <map>

#include "bootstrap/name_board.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/processes/child_job.hpp"
#include "transport/socket/listener.hpp"

namespace weft::messaging {
class Engine;
}

namespace weft::mpi {

struct OtherJobs {
  // Reads, and then removes, what a parent has left in the environment.
  explicit OtherJobs(std::uint64_t own_job);

  // Makes a job independent of this process, if this process has spawned it.
  void detach_child(std::uint64_t job);
  // Gives back what is kept for the children that have ended.
  void reap_children();

  const std::string parent_port;  // empty unless this job was spawned
  const std::uint64_t family;     // the job that has spawned this one and its ancestors, or else this one
  bootstrap::NameBoard names;
  std::atomic<Communicator*> parent = nullptr;

  std::mutex mutex;  // guards the rest
  std::map<std::string, std::shared_ptr<transport::socket::Listener>, std::less<>> ports;
  std::map<std::uint64_t, std::unique_ptr<ChildJob>> children;  // by job
};

// Collective over `comm`. On the root, `reach` returns a socket to the other side's root.
std::shared_ptr<Communicator> connect_over(Communicator& comm, int root, const std::function<Descriptor()>& reach);

// The next caller at a port. `check` may end the wait by failing.
Descriptor wait_for_caller(messaging::Engine& engine, transport::socket::Listener& port,
                           const std::function<void()>& check);

// Collective over a job that was spawned, and does nothing in any other.
void meet_parent(Process& process);

}  // namespace weft::mpi
