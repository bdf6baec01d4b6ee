#include "transport/ofi/tagged.hpp"

#include <rdma/fi_tagged.h>

#include <algorithm>

#include "transport/ofi/device.hpp"

namespace weft::transport::ofi {

struct TaggedTransfers::Transfer {
  bool is_send;
  void* descriptor;
  Registry::Entry* entry;  // that it must release, if any
  std::list<Part> parts;
  std::size_t unfinished;
  std::list<Transfer>::iterator place;
};

class TaggedTransfers::Part final : public Operation {
 public:
  Part(TaggedTransfers& owner, Transfer& transfer, Peer& peer, Claim claim, const Region& region, std::uint64_t tag)
      : Operation(&peer, claim), owner_(owner), transfer_(transfer), region_(region), tag_(tag) {}

  ssize_t post() override {
    fid_ep* const endpoint = owner_.device_.domain.endpoint();
    if (!transfer_.is_send)
      return fi_trecv(endpoint, region_.first, region_.length, transfer_.descriptor, FI_ADDR_UNSPEC, tag_, 0,
                      context());
    const ssize_t result =
        fi_tsend(endpoint, region_.first, region_.length, transfer_.descriptor, peer->address, tag_, context());
    if (result != -FI_EFAULT || !copy_.empty()) return result;
    // Some providers pin a source for writing too, and so cannot send from constant or read-only mapped memory.
    copy_.assign(region_.first, region_.first + region_.length);
    region_.first = copy_.data();
    return post();
  }

  void on_completion(std::size_t /*length*/) override {
    --owner_.open_parts_;
    if (--transfer_.unfinished > 0) return;
    owner_.end(transfer_);
    owner_.transfers_.erase(transfer_.place);
  }

 private:
  TaggedTransfers& owner_;
  Transfer& transfer_;
  Region region_;
  const std::uint64_t tag_;
  std::vector<std::byte> copy_;
};

TaggedTransfers::TaggedTransfers(Device& device) : device_(device) {}
TaggedTransfers::~TaggedTransfers() = default;

// Too many parts would fill the provider's queues.
std::int64_t TaggedTransfers::part_size_for(std::int64_t length) const {
  constexpr std::int64_t largest_part = 1024 * MiB, most_socket_parts = 64;
  return std::min({largest_part, device_.domain.largest_message(),
                   device_.shared.traits.uses_ip ? std::max(socket_part, length / most_socket_parts) : INT64_MAX});
}

// Parts that crowded out the frames, or that were sent to before they had a place, could wait for each other. So a
// quarter of the provider's places are left to frames and pushes.
std::optional<std::uint64_t> TaggedTransfers::try_receive(Peer& peer, const Region& space, Claim claim) {
  constexpr std::size_t most_receive_frames = 32;
  const std::size_t parts = (space.length - 1) / part_size_for(space.length) + 1;
  const std::size_t places = device_.domain.most_open_receives();
  if (open_parts_ + parts + std::max(places / 4, most_receive_frames) > places) return std::nullopt;
  Registry::Entry* const entry = device_.registry.acquire(space, FI_RECV);
  if (!entry) return std::nullopt;
  const std::uint64_t tag = std::exchange(next_tag_, (next_tag_ + parts) % tag_limit);
  start(peer, space, tag, claim, {false, entry->descriptor(), entry});
  return tag;
}

void TaggedTransfers::receive_push(Peer& peer, const Region& space, std::uint64_t tag, Claim claim) {
  start(peer, space, tag, claim, {false});
}

void TaggedTransfers::send(Peer& peer, const Region& data, void* descriptor, std::uint64_t tag, Claim claim) {
  start(peer, data, tag, claim, {true, descriptor});
}

void TaggedTransfers::start(Peer& peer, const Region& region, std::uint64_t tag, Claim claim, Transfer transfer) {
  Transfer& started = transfers_.emplace_front(std::move(transfer));
  started.place = transfers_.begin();
  device_.count_underway(1);
  const std::int64_t part_size = part_size_for(region.length);
  for (std::int64_t position = 0; position < region.length; position += part_size) {
    const Region part = region.part(position, std::min(part_size, region.length - position));
    const std::uint64_t own_tag = (tag & pushed) | (tag + started.unfinished++) % tag_limit;
    ++open_parts_;
    device_.submit(started.parts.emplace_back(*this, started, peer, claim, part, own_tag));
  }
}

void TaggedTransfers::end(Transfer& transfer) {
  if (transfer.entry) device_.registry.release(*transfer.entry);
  device_.complete(transfer.parts.front().claim);
  device_.count_underway(-1);
}

void TaggedTransfers::abandon(const Peer& peer) {
  for (auto next = transfers_.begin(); next != transfers_.end();) {
    Transfer& transfer = *next++;
    if (transfer.parts.front().peer != &peer) continue;
    for (Part& part : transfer.parts)
      if (!transfer.is_send) fi_cancel(&device_.domain.endpoint()->fid, part.context());
    open_parts_ -= transfer.unfinished;
    end(transfer);
    abandoned_.splice(abandoned_.end(), transfers_, transfer.place);
  }
}

}  // namespace weft::transport::ofi
