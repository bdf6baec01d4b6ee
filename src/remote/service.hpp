// What all the segments of a process share.
#pragma once

#include "collective/team.hpp"
#include "remote/server.hpp"

namespace weft::remote {

class Service {
 public:
  Service(collective::Resources& collectives, datatype::Gpus& gpus) : collectives(collectives), gpus(gpus) {}

  messaging::Engine& engine() const { return collectives.engine; }
  // The server and its thread start when a segment first needs them.
  Server& server() {
    std::call_once(has_started_, [this] { server_.emplace(engine(), gpus); });
    return *server_;
  }
  int next_tag() { return 1 + static_cast<int>(tags_used_++ % INT_MAX); }

  collective::Resources& collectives;
  datatype::Gpus& gpus;

 private:
  std::once_flag has_started_;
  std::optional<Server> server_;
  std::atomic<std::uint64_t> tags_used_ = 0;
};

}  // namespace weft::remote
