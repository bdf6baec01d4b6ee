// Carries out other ranks' requests. It runs in any call that waits, and otherwise on the progress thread.
#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "messaging/engine.hpp"
#include "remote/exposure.hpp"

namespace weft::remote {

class Server final : messaging::Activity, messaging::ActiveMessages {
 public:
  Server(messaging::Engine& engine, datatype::Gpus& gpus);
  // No progress may follow.
  ~Server();

  void add(std::uint64_t window, Exposure& exposure, bool has_far_origins);
  void remove(std::uint64_t window, bool has_far_origins);

 private:
  class Job;

  Outcome advance() override;
  bool is_shared_work() const override { return !queues_.empty() || !lock_waiters_.empty(); }
  void take(messaging::Envelope envelope, const std::byte* bytes, std::int64_t size) override;
  bool start_arrivals();
  Exposure* find(std::uint64_t window);

  messaging::Engine& engine_;
  datatype::Gpus& gpus_;
  messaging::Lane& lane_;

  struct Arrival {
    int origin;
    std::vector<std::byte> message;
  };
  Lock arrivals_lock_{true};
  std::vector<Arrival> arrivals_;
  std::atomic<bool> has_arrivals_ = false;

  std::mutex mutex_;
  std::map<std::uint64_t, Exposure*> exposures_;

  std::unordered_map<int, std::list<Job>> queues_;  // by origin; the first job of each is under way
  std::list<Job> lock_waiters_;                     // these let their origins' other requests pass
};

}  // namespace weft::remote
