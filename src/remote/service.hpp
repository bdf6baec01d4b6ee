// What all the windows of a process share.
#pragma once

#include "collective/team.hpp"
#include "remote/server.hpp"
#include "remote/throttle.hpp"

namespace weft::remote {

class Service {
 public:
  Service(collective::Resources& collectives, datatype::Gpus& gpus) : collectives(collectives), gpus(gpus) {}

  messaging::Engine& engine() const { return collectives.engine; }
  // The server starts when a window first needs it.
  Server& server() {
    std::call_once(has_started_, [this] { server_.emplace(engine(), gpus); });
    return *server_;
  }
  // See protocol.hpp for why a tag may come round again.
  int next_tag() { return first_ordered_tag + static_cast<int>(tags_used_++ % ordered_tags); }

  // For a window that others may still ask for after its owner has left it.
  void keep(std::unique_ptr<Exposure> exposure) {
    const std::lock_guard lock(mutex_);
    abandoned_.push_back(std::move(exposure));
  }

  collective::Resources& collectives;
  datatype::Gpus& gpus;
  Throttle throttle{engine()};

 private:
  static constexpr std::uint64_t ordered_tags = INT_MAX - first_ordered_tag;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Exposure>> abandoned_;
  std::once_flag has_started_;
  std::optional<Server> server_;
  std::atomic<std::uint64_t> tags_used_ = ordered_tags - 20;  // so that every test crosses the wrap
};

}  // namespace weft::remote
