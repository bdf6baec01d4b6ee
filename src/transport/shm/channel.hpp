// A queue of packets in shared memory, with one reader. With one writer it is a ring; with many, an inbox.
//
// Each packet takes one slot, a cache line that the reader polls. A small payload travels inside the slot. A larger one
// takes the next bytes of the data area; both ends work out where, from the lengths of the packets before it.
#pragma once

#include <atomic>
#include <cassert>

#include "base/prefetch.hpp"
#include "memory/arena.hpp"
#include "transport/packet.hpp"
#include "transport/shm/turn.hpp"

namespace weft::transport::shm {

using memory::cache_line;

// The counts wrap. That is safe because no writer is more than a lap ahead of `consumed`, and every lap writes every
// slot: a slot holds either the stamp that the reader expects, or the one from a lap before.
struct Channel {
  static constexpr std::int64_t largest_payload = 16 * 1024;
  static constexpr std::uint32_t slot_count = 256, data_size = 128 * 1024;

  struct alignas(cache_line) Slot {
    std::atomic<std::uint16_t> stamp = 0;  // the packet's number, written last
    std::uint16_t length;
    std::uint16_t sender;
    Kind kind;
    Header header;
    std::array<std::byte, 40> payload;
  };
  static_assert(sizeof(Slot) == cache_line && largest_payload <= UINT16_MAX && 2 * largest_payload <= data_size);

  static bool fits_slot(std::uint64_t length) { return length <= sizeof(Slot::payload); }

  // How many slots and data bytes have been used, ever.
  struct alignas(8) Cursor {
    std::uint32_t slots, bytes;

    static std::uint32_t in_lines(std::uint32_t length) { return (length + cache_line - 1) / cache_line * cache_line; }

    Cursor after(std::uint32_t length) const {
      if (fits_slot(length)) return {slots + 1, bytes};
      const std::uint32_t before_end = data_size - bytes % data_size;
      return {slots + 1, bytes + (length > before_end ? before_end : 0) + in_lines(length)};
    }
    bool is_within_a_lap_of(Cursor consumed) const {
      return slots - consumed.slots <= slot_count && bytes - consumed.bytes <= data_size;
    }
  };

  // Just short of the wrap, so that every busy channel crosses it. No packet of the first lap has the stamp zero.
  static constexpr Cursor start{0 - 2 * slot_count, 0 - data_size};

  // Both are for the packet that ends at `end`.
  Slot& slot(Cursor end) { return slots[(end.slots - 1) % slot_count]; }
  std::byte* payload(Cursor end, std::uint32_t length) {
    return fits_slot(length) ? slot(end).payload.data() : &data[(end.bytes - Cursor::in_lines(length)) % data_size];
  }

  // The gaps are there because processors fetch lines in pairs.
  alignas(cache_line) std::atomic<Cursor> reserved = start;  // by the writers of an inbox
  Turn turn;                                                 // the same, in a job that outlives failures
  Slot first_gap;
  alignas(cache_line) std::atomic<Cursor> consumed =
      start;  // read by a ring's writer only when it seems to have no room
  Slot second_gap;
  std::array<Slot, slot_count> slots;
  std::array<std::byte, data_size> data;
};

class ChannelWriter {
 public:
  // A ring must be empty.
  ChannelWriter(Channel* channel, bool is_inbox)
      : channel_(channel), end_(channel->consumed), consumed_(end_), is_inbox_(is_inbox) {}

  // The place of a packet, by which its writer can tell whether it has been read.
  struct Place {
    bool is_unread() const { return channel && slots - channel->consumed.load().slots - 1 < Channel::slot_count; }

    const Channel* channel = nullptr;
    std::uint32_t slots = 0;
  };

  bool is_inbox() const { return is_inbox_; }
  // If there was no room for the last packet, it is that of an earlier one that is still there.
  Place last_place() const { return {channel_, end_.slots}; }

  // Whether a packet that fits a slot, and then so many bytes in the largest packets, are sure to find room.
  bool has_room_for(std::int64_t bytes) {
    Channel::Cursor end = end_.after(0);
    for (; bytes > 0; bytes -= Channel::largest_payload) end = end.after(std::min(bytes, Channel::largest_payload));
    if (!end.is_within_a_lap_of(consumed_)) consumed_ = channel_->consumed.load(std::memory_order_acquire);
    return !is_inbox_ && end.is_within_a_lap_of(consumed_);
  }

  // A writer that failed between reserving a slot and stamping it would block an inbox for good. So where ranks may
  // fail, they take turns around `try_write`. Then only the last reservation can lack its stamp, and whoever inherits
  // the turn takes that back.
  Turn& turn() const { return channel_->turn; }
  void take_back_unstamped() const {
    const std::uint32_t reserved = channel_->reserved.load().slots;
    Channel::Cursor end = channel_->consumed;
    for (const Channel::Slot* slot = nullptr; end.slots != reserved; end = end.after(slot->length)) {
      slot = &channel_->slot({end.slots + 1});
      if (slot->stamp != static_cast<std::uint16_t>(end.slots + 1)) break;
    }
    channel_->reserved = end;
  }

  // `fill` writes `length` bytes at the address that it is given. Returns false if there is no room.
  template <class Fill>
  bool try_write(int sender, Kind kind, const Header& header, std::uint32_t length, Fill fill) {
    assert(length <= Channel::largest_payload);
    if (!(is_inbox_ ? reserve_among_others(length) : reserve_alone(length))) [[unlikely]]
      return false;
    const Channel::Cursor end = end_;
    Channel::Slot& slot = channel_->slot(end);
    assert(slot.stamp == static_cast<std::uint16_t>(end.slots - Channel::slot_count) || slot.stamp == 0);
    fill(channel_->payload(end, length));
    slot.length = length;
    slot.sender = sender;
    slot.kind = kind;
    slot.header = header;
    slot.stamp.store(end.slots, std::memory_order_release);
    return true;
  }

 private:
  bool reserve_alone(std::uint32_t length) {
    const Channel::Cursor end = end_.after(length);
    if (!end.is_within_a_lap_of(consumed_)) [[unlikely]] {
      consumed_ = channel_->consumed.load(std::memory_order_acquire);
      if (!end.is_within_a_lap_of(consumed_)) return false;
    }
    end_ = end;
    // Takes a later slot back from the reader's cache now, so that a burst does not wait for each line in turn.
    prefetch_for_write(&channel_->slot({end.slots + 8}));
    return true;
  }

  [[gnu::noinline]] bool reserve_among_others(std::uint32_t length) {
    consumed_ = channel_->consumed.load(std::memory_order_acquire);
    Channel::Cursor start = channel_->reserved;
    do {
      end_ = start.after(length);
      if (!end_.is_within_a_lap_of(consumed_)) {
        end_ = start;
        return false;
      }
    } while (!channel_->reserved.compare_exchange_weak(start, end_));
    return true;
  }

  Channel* channel_;
  Channel::Cursor end_, consumed_;
  bool is_inbox_;
};

class ChannelReader {
 public:
  // It goes on where the channel's last reader stopped.
  void open(Channel* channel) {
    const Channel::Cursor consumed = channel->consumed;
    read_slots_.store(consumed.slots, std::memory_order_relaxed);
    read_bytes_ = consumed.bytes;
    channel_.store(channel, std::memory_order_release);
  }
  Channel* channel() const { return channel_.load(std::memory_order_acquire); }

  // Any thread may ask, though the answer may be out of date.
  bool has_packet() const {
    const std::uint32_t next = read_slots_.load(std::memory_order_relaxed) + 1;
    return channel()->slot({next}).stamp.load(std::memory_order_acquire) == static_cast<std::uint16_t>(next);
  }

  // Shows the next packet, which must be there, to `take`. Its `peer` is the writer's `sender`.
  // Returns what `take` does: whether the packet is dealt with. If not, it stays.
  template <class Take>
  bool read(Take take) {
    assert(has_packet());
    Channel& from = *channel();
    const Channel::Cursor start{read_slots_.load(std::memory_order_relaxed), read_bytes_};
    const Channel::Slot& slot = from.slot({start.slots + 1});
    const std::uint32_t length = slot.length;
    const Channel::Cursor end = start.after(length);
    if (!take(Packet{slot.sender, slot.kind, slot.header, from.payload(end, length), length})) [[unlikely]]
      return false;
    read_slots_.store(end.slots, std::memory_order_relaxed);
    read_bytes_ = end.bytes;
    assert(from.consumed.load().slots == start.slots && "a channel has one reader");
    from.consumed.store(end, std::memory_order_release);
    return true;
  }

 private:
  std::atomic<Channel*> channel_ = nullptr;
  std::atomic<std::uint32_t> read_slots_ = 0;
  std::uint32_t read_bytes_ = 0;
};

}  // namespace weft::transport::shm
