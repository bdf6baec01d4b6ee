// What exists between MPI_Init and MPI_Finalize.
#pragma once

#include <thread>

#include "bootstrap/launcher.hpp"
#include "collective/team.hpp"
#include "messaging/engine.hpp"
#include "mpi/messages/request.hpp"
#include "mpi/messages/send_space.hpp"
#include "mpi/tools/interface.hpp"

namespace weft::mpi {

class Runtime {
 public:
  Runtime(Process& process, std::shared_ptr<bootstrap::Launcher> started_by, ThreadLevel thread_level);

  int world_rank() const { return launcher->identity().rank; }
  int world_size() const { return launcher->identity().size; }
  int universe_size() const { return launcher->identity().universe_size; }
  int application_number() const { return launcher->identity().application_number; }

  const ThreadLevel thread_level;
  const std::thread::id main_thread = std::this_thread::get_id();
  const std::shared_ptr<bootstrap::Launcher> launcher;
  messaging::Engine engine;
  ToolInterface::Watch watch;
  collective::Resources collectives{engine};
  Requests requests;
  SendSpace send_space;
};

}  // namespace weft::mpi
