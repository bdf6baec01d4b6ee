#include "messaging/rendezvous.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace weft::messaging {
namespace {

constexpr std::int64_t KiB = 1024;
// Below this, a system call costs more than a second copy.
constexpr std::int64_t least_kernel_copy = 16 * KiB;

// What the two sides of an offer share.
struct OfferRecord {
  std::atomic<std::uint64_t> serial;  // the offer's, until a receive claims it or the sender withdraws it
  std::atomic<std::int64_t> chunks_taken;
};

bool close(OfferRecord& record, std::uint64_t serial) { return record.serial.compare_exchange_strong(serial, 0); }

// One side's supply of chunks. The sides take from opposite ends, so one shared count keeps them from meeting.
class Chunks {
 public:
  enum class End { front, back };

  Chunks(OfferRecord& record, std::int64_t length, End end)
      : record_(record),
        length_(length),
        size_(std::clamp((length / 2 + 4095) / 4096 * 4096, least_kernel_copy, 256 * KiB)),
        count_((length + size_ - 1) / size_),
        end_(end) {}

  std::int64_t count() const { return count_; }

  std::optional<Range> take() {
    if (record_.chunks_taken++ >= count_) return std::nullopt;
    const std::int64_t index = end_ == End::front ? taken_++ : count_ - ++taken_;
    return Range{index * size_, std::min(length_, (index + 1) * size_)};
  }

 private:
  OfferRecord& record_;
  const std::int64_t length_, size_, count_;
  const End end_;
  std::int64_t taken_ = 0;
};

}  // namespace

void Rendezvous::offer(Send& send) {
  if (spare_records_.empty()) spare_records_.push_back(node_.arena().allocate(sizeof(OfferRecord)));
  send.offer = spare_records_.back();
  spare_records_.pop_back();
  send.serial = ++last_serial_;
  auto& record = *node_.arena().at<OfferRecord>(send.offer);
  record.chunks_taken.store(0, std::memory_order_relaxed);
  record.serial.store(send.serial, std::memory_order_relaxed);
  const bool streams =
      !send.data.is_contiguous() || (send.is_awaited && !node_.is_crowded() && send.peer != node_.self());
  const std::byte* address = streams ? nullptr : send.data.base;
  outbox_.control(send.peer, PacketKind::offer, to_header(send.envelope),
                  Offer{&send, send.data.size, address, send.offer, send.serial});
}

void Rendezvous::retire(Send& send) { spare_records_.push_back(std::exchange(send.offer, 0)); }

bool Rendezvous::withdraw(Send& send) {
  if (!close(*node_.arena().at<OfferRecord>(send.offer), send.serial)) return false;
  retire(send);
  return true;
}

bool Rendezvous::is_open(const Offer& offer) {
  return node_.arena().at<OfferRecord>(offer.record)->serial == offer.serial;
}

bool Rendezvous::claim(const Offer& offer) { return close(*node_.arena().at<OfferRecord>(offer.record), offer.serial); }

void Rendezvous::accept(Receive& receive, int peer, const Offer& offer) {
  const std::int64_t length = std::min(offer.size, receive.space.size);
  receive.add(length);
  const bool can_pull =
      offer.address && receive.space.is_contiguous() && length >= least_kernel_copy && kernel_.reaches(peer);
  const Range rest = can_pull ? pull(receive, peer, offer, length) : Range{0, length};
  outbox_.control(peer, PacketKind::finish, to_header(Pair{offer.send, &receive}), rest);
}

// Returns the bytes that the kernel refused to copy.
Range Rendezvous::pull(Receive& receive, int peer, const Offer& offer, std::int64_t length) {
  Chunks chunks(*node_.arena().at<OfferRecord>(offer.record), length, Chunks::End::front);
  std::byte* const base = receive.space.base;
  if (chunks.count() > 1 && peer != node_.self())
    outbox_.control(peer, PacketKind::help, to_header(Pair{offer.send, &receive}), Destination{base, length});
  Range refused{0, 0};
  while (const auto chunk = chunks.take()) {
    if (refused.length() == 0 &&
        kernel_.read(peer, base + chunk->begin, offer.address + chunk->begin, chunk->length())) {
      receive.count(chunk->length());
      refused.begin = chunk->end;
    }
    refused.end = chunk->end;
  }
  return refused;
}

void Rendezvous::on_help(const transport::Packet& packet) {
  if (!kernel_.reaches(packet.peer)) return;
  const auto pair = header_of<Pair>(packet);
  const auto destination = packet.payload_as<Destination>();
  Send& send = *pair.send;
  Chunks chunks(*node_.arena().at<OfferRecord>(send.offer), destination.length, Chunks::End::back);
  std::int64_t written = 0;
  while (const auto chunk = chunks.take()) {
    if (!kernel_.write(send.peer, send.data.base + chunk->begin, destination.address + chunk->begin, chunk->length())) {
      send.add(1);
      outbox_.stream(send, pair.receive, *chunk);
      break;
    }
    written += chunk->length();
  }
  if (written > 0) outbox_.control(send.peer, PacketKind::written, to_header(Progress{pair.receive, written}));
}

void Rendezvous::on_finish(const transport::Packet& packet) {
  const auto pair = header_of<Pair>(packet);
  const auto rest = packet.payload_as<Range>();
  retire(*pair.send);
  if (rest.length() > 0)
    outbox_.stream(*pair.send, pair.receive, rest);
  else
    pair.send->count(1);
}

void Rendezvous::on_data(const transport::Packet& packet) {
  const auto progress = header_of<Progress>(packet);
  progress.receive->space.unpack(progress.bytes, packet.length, packet.payload);
  progress.receive->count(packet.length);
}

void Rendezvous::on_written(const transport::Packet& packet) {
  const auto progress = header_of<Progress>(packet);
  progress.receive->count(progress.bytes);
}

}  // namespace weft::messaging
