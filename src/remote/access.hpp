// The origin's side of an access that is not over when its call returns.
#pragma once

#include <list>

#include "messaging/engine.hpp"
#include "remote/protocol.hpp"

namespace weft::remote {

// Summons a target's progress thread, but only once the target has had time to answer from within a call of its own.
class Reminder {
 public:
  Reminder(transport::shm::Node& node, int peer) : node_(node), peer_(peer) {}
  void ring_if_due();

 private:
  transport::shm::Node& node_;
  const int peer_;
  std::atomic<std::chrono::steady_clock::time_point> first_{}, due_{};
};

// Any thread may ask whether it is done.
class Access {
 public:
  Access(messaging::Engine& engine, messaging::Lane& lane, int peer, int rank, int tag)
      : engine_(engine), lane_(lane), peer_(peer), rank_(rank), tag_(tag), reminder_(engine.node(), peer) {}

  void send(const Buffer& data);
  void send_layout(std::vector<std::int64_t> numbers) { send(Buffer::of_all(layout_ = std::move(numbers))); }
  void receive(const Buffer& space);
  void receive_confirmation() { receive(Buffer::of(confirmation_)); }
  // A transport::RemoteAccess or AtomicAccess.
  void start(const auto& by_card) { lane_.start(by_card, by_card_.emplace_front()); }
  // Whatever owns the layouts of its buffers.
  void keep(std::shared_ptr<const void> owner) { kept_.push_back(std::move(owner)); }

  // Whether the origin's buffers are free again. `is_done` is for those who wait, and reminds the target.
  bool is_over() const;
  bool is_done();
  void wait() {
    engine_.wait(
        service_context, [this] { return is_done(); }, [this](diagnosis::Needs& needs) { explain(needs); });
  }
  void explain(diagnosis::Needs& needs) const {
    needs.add({diagnosis::Need::Kind::window, service_context.value, peer_});
  }
  // Once it is done. Fails if the target refused it, unless that has been reported.
  void check();
  bool was_refused() const;

 private:
  messaging::Engine& engine_;
  messaging::Lane& lane_;
  const int peer_, rank_, tag_;
  Reminder reminder_;
  std::list<messaging::Send> sends_;
  std::list<messaging::Receive> receives_;
  std::list<messaging::Completion> by_card_;
  std::vector<std::int64_t> layout_;
  bool confirmation_ = false;
  std::atomic<bool> was_checked_ = false;
  std::vector<std::shared_ptr<const void>> kept_;
};

// Null stands for an access that is done.
using AccessPtr = std::shared_ptr<Access>;

// All their targets are reminded at once. It reorders them.
void wait_for_all(messaging::Engine& engine, std::span<AccessPtr> accesses);

}  // namespace weft::remote
