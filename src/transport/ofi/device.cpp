#include "transport/ofi/device.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cassert>
#include <cerrno>

#include "base/error.hpp"

namespace weft::transport::ofi {

Device::Device(Shared& shared, int lane)
    : shared(shared),
      lane(lane),
      domain(shared.selection.library(), shared.selection.info(), shared.traits.has_wait_descriptor),
      registry(domain, shared.selection, shared.memory),
      frames(*this) {}

Device::~Device() {
  if (domain.binds_memory()) registry.close_all();
  domain.close_endpoint();
  registry.close_all();
}

bool Device::try_inject(Peer& peer, const std::byte* bytes, std::size_t size) {
  peer.was_sent_to = true;
  errno = 0;
  return was_accepted(fi_inject(domain.endpoint(), bytes, size, peer.address), &peer);
}

bool Device::try_post(Operation& operation) {
  if (operation.peer && operation.peer->state >= Peer::State::failed) return true;
  if (operation.peer && operation.peer != &operation) operation.peer->was_sent_to = true;
  errno = 0;
  return was_accepted(operation.post(), operation.peer);
}

bool Device::was_accepted(ssize_t result, Peer* peer) {
  lacks_of_memory_ += result == -FI_EAGAIN && errno == ENOMEM;
  if (result < 0 && result != -FI_EAGAIN) lose(peer, shared.selection.library().describe(result));
  return result == 0;
}

// A provider that cannot grow its pools asks for another try, or reads nothing more, for ever. Some cards say ENOMEM of
// a full queue too, so the system is asked. Only a poll does that, since an error from a send would leave the other
// ranks in their half of the call.
void Device::require_memory() {
  constexpr std::size_t largest_pool = 64 << 20;
  lacks_of_memory_ = 0;
  void* const room = mmap(nullptr, largest_pool, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) fail_with_errno("get memory for libfabric's buffers");
  munmap(room, largest_pool);
}

// Putting receive frames back is left until now, so that it does not delay the answer to their packets.
void Device::post_waiting() {
  std::erase_if(unposted_, [this](Operation* operation) { return try_post(*operation); });
}

Readiness Device::prepare_to_sleep(std::vector<int>& descriptors) {
  if (!domain.descriptor()) return Readiness::unknown;
  post_waiting();
  if (!domain.may_sleep()) return Readiness::has_work;
  descriptors.push_back(*domain.descriptor());
  return unposted_.empty() ? Readiness::will_wake : Readiness::unknown;
}

void Device::poll(int polling_lane) {
  polling_lane_ = polling_lane;
  post_waiting();
  std::array<fi_cq_msg_entry, 64> entries;
  errno = 0;
  const ssize_t count = fi_cq_read(domain.completions(), entries.data(), entries.size());
  lacks_of_memory_ += count == -FI_EAGAIN && errno == ENOMEM;
  if (lacks_of_memory_ >= 128) require_memory();
  if (count == -FI_EAVAIL) on_failure();
  if (count < 0 && count != -FI_EAVAIL && count != -FI_EAGAIN)
    shared.selection.library().check(count, "read its completions");
  for (ssize_t i = 0; i < count; ++i) {
    Operation& operation = *Operation::of(entries[i].op_context);
    if (!operation.peer || operation.peer->state != Peer::State::abandoned) operation.on_completion(entries[i].len);
  }
  rma.advance();
  registry.drop_unmapped();
  if (!failed_.empty()) [[unlikely]]
    end_operations_of_failed();
}

void Device::abandon(int peer) {
  for (Peer* endpoint : peers.endpoints_of(peer)) {
    endpoint->state = Peer::State::failed;
    endpoint->knock.close();
    failed_.push_back(endpoint);
    count_underway(1);
    drained_at_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    polls_until_drained_ = 32;
  }
}

// Providers report some of a lost peer's operations, and keep others for ever. So all stay in place.
void Device::end_operations_of_failed() {
  polls_until_drained_ = std::max(polls_until_drained_ - 1, 0);
  if (polls_until_drained_ > 0 || std::chrono::steady_clock::now() < drained_at_) return;
  for (Peer* peer : std::exchange(failed_, {})) {
    peer->state = Peer::State::abandoned;
    frames.abandon(*peer);
    tagged.abandon(*peer);
    rma.abandon(*peer);
    count_underway(-1);
  }
}

// A frame that waited for another lane could starve the endpoint, so that lane gets a copy.
void Device::deliver(ReceiveFrame& frame, std::size_t length) {
  const auto& first = *reinterpret_cast<const Preamble*>(frame.memory);
  if (length < sizeof first || first.key != shared.selection.job_key() || first.kind == probe) return post_later(frame);
  assert(first.lane < lane_count && (lane == 0 || first.lane == lane));
  ++counts.received;
  Event event{.bytes = {frame.memory, length}};
  if (first.lane == polling_lane_) {
    event.frame = &frame;
  } else {
    event.copy.assign(event.bytes.begin(), event.bytes.end());
    event.bytes = event.copy;
    post_later(frame);
  }
  shared.mailboxes[first.lane].put(std::move(event));
}

void Device::on_failure() {
  fi_cq_err_entry failure{};
  if (fi_cq_readerr(domain.completions(), &failure, 0) != 1) return;
  Operation* const operation = Operation::of(failure.op_context);
  if (operation && operation->recover_from(failure.err)) return;
  std::string cause = shared.selection.library().describe(failure.err);
  std::array<char, 256> room{};
  // Slingshot calls nearly every failure an I/O error.
  if (failure.err == FI_EIO)
    if (const char* detail =
            fi_cq_strerror(domain.completions(), failure.prov_errno, failure.err_data, room.data(), room.size()))
      cause += text(" ({})", detail);
  lose(operation ? operation->peer : nullptr, cause);
}

void Device::lose(Peer* peer, const std::string& cause) {
  if (shared.is_winding_down || (peer ? peer->state >= Peer::State::unreachable : shared.outlives_failures)) return;
  // If the peer has died, the launcher is about to say how, and that is the better message.
  if (!shared.outlives_failures) sleep(1);
  if (peer) return fail(*peer, cause);
  weft::fail(ErrorClass::other, "cannot receive over {}: {}", shared.selection.describe_card(), cause);
}

void Device::fail(Peer& peer, const std::string& cause) {
  peer.state = Peer::State::unreachable;
  const std::string sentence = text("cannot reach rank {} on {} from {}: {}", peer.name.peer,
                                    shared.directory.place_of(peer.name.peer), shared.selection.describe_card(), cause);
  shared.mailboxes[0].put({{0, Completion::Status::unreachable, peer.name.peer, sentence}});
}

}  // namespace weft::transport::ofi
