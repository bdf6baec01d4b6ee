// What exists while MPI runs, for the World model and the sessions alike.
#pragma once

#include <thread>

#include "bootstrap/launcher.hpp"
#include "collective/team.hpp"
#include "messaging/engine.hpp"
#include "mpi/messages/request.hpp"
#include "mpi/messages/send_space.hpp"
#include "mpi/processes/other_jobs.hpp"
#include "mpi/profiling.hpp"
#include "mpi/streams/table.hpp"
#include "mpi/tools/interface.hpp"
#include "recovery/service.hpp"
#include "remote/service.hpp"

namespace weft::mpi {

class Runtime {
 public:
  Runtime(Process& process, std::shared_ptr<bootstrap::Launcher> started_by, bool is_threaded,
          std::unique_ptr<transport::Network> network = nullptr);

  int world_rank() const { return launcher->identity().rank; }
  int world_size() const { return launcher->identity().size; }
  int universe_size() const { return launcher->identity().universe_size; }
  int application_number() const { return launcher->identity().application_number; }

  void allow_threads();
  // Waits until nothing that was sent and forgotten on the chosen communicators still needs this process.
  void drain(const std::function<bool(const Communicator&)>& chosen);

  // Those of MPI_Init, if it was called.
  ThreadLevel thread_level = ThreadLevel::multiple;
  std::thread::id main_thread = std::this_thread::get_id();
  const std::shared_ptr<bootstrap::Launcher> launcher;
  const Profiling profiling;
  messaging::Engine engine;
  ToolInterface::Watch watch;
  recovery::Service recovery{engine};
  collective::Resources collectives{engine};
  Requests requests;
  SendSpace send_space;
  Streams streams;
  remote::Service remote_access;
  OtherJobs other_jobs{engine.node().job()};
  std::shared_ptr<Communicator> world, self;
  std::uint64_t last_meetings = 0;  // so far
};

}  // namespace weft::mpi
