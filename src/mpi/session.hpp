// A session of the Sessions model. All of a process's sessions, and its World model, share one Runtime.
#pragma once

#include "mpi/error_handler.hpp"
#include "mpi/messages/send_space.hpp"

namespace weft::mpi {

class Session final : public HandlerOwner {
 public:
  Session(messaging::Engine& engine, ThreadLevel thread_level, std::string memory_kinds)
      : thread_level(thread_level), memory_kinds(std::move(memory_kinds)), send_space(engine) {}

  const ThreadLevel thread_level;
  const std::string memory_kinds;
  SendSpace send_space;
};

// A null session stands for the World model.
std::string memory_kinds_of(const Session* session);

}  // namespace weft::mpi
