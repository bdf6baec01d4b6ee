#include "transport/ofi/frames.hpp"

#include <algorithm>
#include <cassert>

#include "base/units.hpp"
#include "transport/ofi/device.hpp"

namespace weft::transport::ofi {
namespace {

// A socket holds what has arrived by itself, so there a few receive frames do, and stay in the cache. But
// ofi_rxm empties it at each poll, into 16 KiB of its own for each message that finds no frame.
constexpr int socket_receive_frames = 4;

// A peer's share of the send frames. There are twice as many, and for a card as many again to receive in.
int share_for(std::size_t frame_size, std::int64_t pinning_budget) {
  const std::int64_t bytes = std::min(8 * MiB, pinning_budget / 2);
  return static_cast<int>(std::clamp<std::int64_t>(bytes / (4 * frame_size) + 1, 2, 32));
}

// Over sockets each frame costs system calls. A card sends up to 16 KiB whole, and reads more without a copy.
std::size_t frame_size_for(const Traits& traits) {
  return traits.has_hardware_rdma ? 16 * KiB : 64 * KiB + memory::cache_line;
}

}  // namespace

ssize_t ReceiveFrame::post() {
  return fi_recv(device.domain.endpoint(), memory, device.frames.frame_size, descriptor, FI_ADDR_UNSPEC, context());
}

void ReceiveFrame::on_completion(std::size_t length) { device.deliver(*this, length); }

// No rank sends more than a frame holds, so that was a stranger. Or else its sender has failed in the middle.
bool ReceiveFrame::recover_from(int error) {
  const bool is_harmless = error == FI_ETRUNC || device.shared.outlives_failures;
  if (is_harmless) device.post_later(*this);
  return is_harmless;
}

ssize_t SendFrame::post() {
  return fi_send(device.domain.endpoint(), memory, length, descriptor, peer->address, context());
}

void SendFrame::on_completion(std::size_t /*length*/) {
  for (const OperationId id : ids) device.complete({claim.lane, id});
  device.frames.give_back(*this);
}

Frames::Frames(Device& device)
    : are_datagrams(device.shared.has_layer("ofi_rxd")),
      frame_size(are_datagrams ? device.domain.inject_size() / 8 * 8 : frame_size_for(device.shared.traits)),
      device_(device),
      share_(share_for(frame_size, device.shared.selection.pinning_budget())) {
  add_spares(2 * share_ + 1);
  spares_.erase(spares_.begin());
  sending_.front().length = sizeof(Preamble);
  new (sending_.front().memory) Preamble{.key = device.shared.selection.job_key(), .kind = probe};
  add(receiving_, device.shared.traits.uses_ip && !are_datagrams && !device.shared.has_layer("ofi_rxm")
                      ? socket_receive_frames
                      : std::min(2 * share_, 32));
  for (ReceiveFrame& frame : receiving_) device.submit(frame);
}

template <class Frame>
void Frames::add(std::deque<Frame>& frames, int count) {
  const auto size = static_cast<std::int64_t>(count * frame_size);
  auto block = std::make_unique_for_overwrite<std::byte[]>(size);
  const std::uint64_t access =
      FI_SEND | FI_RECV | (device_.shared.selection.info().caps & FI_RMA ? FI_READ | FI_WRITE : 0);
  void* const descriptor = device_.registry.pin({block.get(), size}, access).descriptor();
  for (int i = 0; i < count; ++i) frames.emplace_back(device_, block.get() + i * frame_size, descriptor);
  memory_.push_back(std::move(block));
}

void Frames::add_spares(int count) {
  add(sending_, count);
  for (auto frame = sending_.end() - count; frame != sending_.end(); ++frame) spares_.push_back(&*frame);
}

SendFrame* Frames::take(Peer& peer) {
  constexpr int frames_for_growth = 4;
  const auto taken = static_cast<int>(sending_.size() - 1 - spares_.size()) - abandoned_;
  if (peer.frames_held == share_ || (peer.frames_held > 0 && taken >= 2 * share_)) return nullptr;
  try {
    if (spares_.empty()) add_spares(frames_for_growth);
  } catch (const Error&) {
    // No more may be pinned, so the peer must wait after all.
    return nullptr;
  }
  SendFrame& frame = *spares_.back();
  spares_.pop_back();
  frame.peer = &peer;
  frame.length = 0;
  frame.ids.clear();
  // So many may be more than a socket takes at once.
  if (++peer.frames_held == frames_for_growth && device_.shared.traits.uses_ip) device_.shared.ask_for_poll();
  device_.count_underway(1);
  return &frame;
}

void Frames::give_back(SendFrame& frame) {
  assert(frame.peer && frame.peer->frames_held > 0);
  --std::exchange(frame.peer, nullptr)->frames_held;
  spares_.push_back(&frame);
  device_.count_underway(-1);
}

void Frames::abandon(const Peer& peer) {
  constexpr std::size_t most_receive_frames = 32;
  for (SendFrame& frame : sending_) {
    if (frame.peer != &peer) continue;
    for (const OperationId id : frame.ids) device_.complete({frame.claim.lane, id});
    ++abandoned_;
    device_.count_underway(-1);
  }
  // A socket to a host that has vanished keeps the frame that it was filling.
  if (receiving_.size() >= most_receive_frames || !device_.shared.traits.uses_ip) return;
  add(receiving_, 1);
  device_.submit(receiving_.back());
}

}  // namespace weft::transport::ofi
