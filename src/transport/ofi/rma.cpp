#include "transport/ofi/rma.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

#include <algorithm>

#include "base/units.hpp"
#include "transport/ofi/device.hpp"

namespace weft::transport::ofi {
namespace {

constexpr int most_open_pieces = 16;

fi_op action_of(Atomic atomic) {
  constexpr std::array actions{FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_CSWAP, FI_SUM, FI_PROD,
                               FI_MIN,         FI_MAX,          FI_BAND,  FI_BOR, FI_BXOR};
  return actions.at(static_cast<int>(atomic.action));
}

// To read, write or compare a number is to do that with its bits.
fi_datatype type_of(Atomic atomic) {
  constexpr std::array types{FI_INT32, FI_INT64, FI_UINT32, FI_UINT64, FI_FLOAT, FI_DOUBLE};
  if (atomic.action <= Atomic::Action::compare_and_swap) return atomic.size() == 4 ? FI_UINT32 : FI_UINT64;
  return types.at(static_cast<int>(atomic.type));
}

}  // namespace

std::int64_t piece_size_for(std::int64_t pinning_budget) { return std::clamp(pinning_budget / 8, 64 * KiB, MiB); }

struct Rma::Job {
  std::int64_t length() const {
    const auto* const copy = std::get_if<RemoteAccess>(&access);
    return copy ? copy->here.length : 1;
  }

  std::variant<RemoteAccess, AtomicAccess> access;
  Claim claim;
  Registry::Entry* registered;
  std::list<Job>::iterator place;
  std::int64_t position = 0;       // where the next piece starts
  std::int64_t refused_until = 0;  // the end of bytes that could not be registered
  std::list<Piece> pieces;
};

class Rma::Piece final : public Operation {
 public:
  // It has either a bounce buffer or a registration.
  Piece(Device& device, Peer& peer, Queue& queue, Job& job, std::int64_t length, SendFrame* bounce,
        Registry::Entry* entry)
      : Operation(&peer, job.claim),
        device_(device),
        queue_(queue),
        job_(job),
        position_(job.position),
        length_(length),
        bounce_(bounce),
        entry_(entry) {}

  ssize_t post() override {
    return std::visit([this](const auto& access) { return post(access); }, job_.access);
  }

  void on_completion(std::size_t /*length*/) override {
    if (bounce_) {
      std::visit([this](const auto& access) { copy_out(access); }, job_.access);
      device_.frames.give_back(*bounce_);
    } else {
      device_.registry.release(*entry_);
    }
    --queue_.open_pieces;
    if (job_.pieces.size() > 1 || job_.position < job_.length()) return static_cast<void>(job_.pieces.erase(place));
    device_.complete(claim);
    device_.count_underway(-1);
    queue_.started.erase(job_.place);
  }

  void abandon() const {
    if (entry_) device_.registry.release(*entry_);
  }

  std::list<Piece>::iterator place;

 private:
  // Of an atomic, in its bounce buffer.
  struct Words {
    std::uint64_t operand, expected, before;
  };

  ssize_t post(const RemoteAccess& access) {
    const bool is_get = access.direction == RemoteAccess::Direction::get;
    std::byte* const first = access.here.first + position_;
    if (bounce_ && !is_get) std::memcpy(bounce_->memory, first, length_);
    const iovec here{bounce_         ? bounce_->memory
                     : copy_.empty() ? first
                                     : copy_.data(),
                     static_cast<std::size_t>(length_)};
    void* descriptor = bounce_ ? bounce_->descriptor : entry_->descriptor();
    const fi_rma_iov there{access.there.address + position_, here.iov_len, access.there.key};
    const fi_msg_rma message{&here, &descriptor, 1, peer->address, &there, 1, context()};
    if (is_get) return fi_readmsg(device_.domain.endpoint(), &message, FI_COMPLETION);
    const ssize_t result = fi_writemsg(device_.domain.endpoint(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
    if (result != -FI_EFAULT || bounce_ || !copy_.empty()) return result;
    // A provider that pins by itself may do so for writing too, which read-only memory does not allow.
    copy_.assign(first, first + length_);
    return post(access);
  }

  ssize_t post(const AtomicAccess& access) {
    Words& words = *new (bounce_->memory) Words{access.operand, access.expected};
    void* descriptor = bounce_->descriptor;
    fi_ioc operand{&words.operand, 1}, expected{&words.expected, 1}, before{&words.before, 1};
    const fi_rma_ioc there{access.there.address, 1, access.there.key};
    const fi_msg_atomic message{
        &operand, &descriptor, 1, peer->address, &there, 1, type_of(access.atomic), action_of(access.atomic),
        context()};
    fid_ep* const endpoint = device_.domain.endpoint();
    if (access.atomic.action == Atomic::Action::compare_and_swap)
      return fi_compare_atomicmsg(endpoint, &message, &expected, &descriptor, 1, &before, &descriptor, 1,
                                  FI_COMPLETION);
    return fi_fetch_atomicmsg(endpoint, &message, &before, &descriptor, 1, FI_COMPLETION);
  }

  void copy_out(const RemoteAccess& access) const {
    if (access.direction == RemoteAccess::Direction::get)
      std::memcpy(access.here.first + position_, bounce_->memory, length_);
  }
  void copy_out(const AtomicAccess& access) const {
    if (access.before) std::memcpy(access.before, bounce_->memory + offsetof(Words, before), access.atomic.size());
  }

  Device& device_;
  Queue& queue_;
  Job& job_;
  const std::int64_t position_, length_;
  SendFrame* const bounce_;
  Registry::Entry* const entry_;
  std::vector<std::byte> copy_;
};

Rma::Rma(Device& device) : device_(device) {}
Rma::~Rma() = default;

bool Rma::has(Atomic atomic) const {
  if (!device_.shared.traits.has_hardware_atomics || !(device_.shared.selection.info().caps & FI_ATOMIC)) return false;
  fi_atomic_attr found{};
  const std::uint64_t form = atomic.action == Atomic::Action::compare_and_swap ? FI_COMPARE_ATOMIC : FI_FETCH_ATOMIC;
  return fi_query_atomic(device_.domain.get(), type_of(atomic), action_of(atomic), &found, form) == 0;
}

void Rma::start(Peer& peer, const std::variant<RemoteAccess, AtomicAccess>& access, Claim claim,
                Registry::Entry* registered) {
  std::unique_ptr<Queue>& queue = queues_[&peer];
  if (!queue) queue = std::make_unique<Queue>();
  queue->waiting.push_back({access, claim, registered});
  queue->waiting.back().place = std::prev(queue->waiting.end());
  device_.count_underway(1);
  advance(peer, *queue);
}

void Rma::abandon(Peer& peer) {
  auto entry = queues_.extract(&peer);
  if (!entry) return;
  Queue& queue = *abandoned_.emplace_back(std::move(entry.mapped()));
  queue.started.splice(queue.started.end(), queue.waiting);
  for (const Job& job : queue.started) {
    std::ranges::for_each(job.pieces, &Piece::abandon);
    device_.complete(job.claim);
    device_.count_underway(-1);
  }
}

void Rma::advance_queues() {
  std::erase_if(queues_, [this](const auto& entry) {
    advance(*entry.first, *entry.second);
    return entry.second->waiting.empty() && entry.second->started.empty();
  });
}

void Rma::advance(Peer& peer, Queue& queue) {
  while (!queue.waiting.empty() && queue.open_pieces < most_open_pieces) {
    Job& job = queue.waiting.front();
    if (!try_start_piece(peer, queue, job)) return;
    if (job.position == job.length()) queue.started.splice(queue.started.end(), queue.waiting, job.place);
  }
}

bool Rma::try_start_piece(Peer& peer, Queue& queue, Job& job) {
  constexpr std::int64_t largest_small_piece = 16 * KiB - sizeof(Preamble);
  std::int64_t length = std::min({job.length() - job.position, device_.domain.largest_message(),
                                  piece_size_for(device_.shared.selection.pinning_budget())});
  Registry::Entry* entry = job.registered;
  if (entry) {
    ++entry->users;
  } else if (length > largest_small_piece && job.position >= job.refused_until) {
    const auto& access = std::get<RemoteAccess>(job.access);
    entry = device_.registry.acquire(access.here.part(job.position, length),
                                     access.direction == RemoteAccess::Direction::get ? FI_READ : FI_WRITE);
    if (!entry) job.refused_until = job.position + length;
  }
  SendFrame* const bounce = entry ? nullptr : device_.frames.take(peer);
  if (!entry && !bounce) return false;
  if (bounce) length = std::min<std::int64_t>(length, device_.frames.frame_size);
  Piece& piece = job.pieces.emplace_front(device_, peer, queue, job, length, bounce, entry);
  piece.place = job.pieces.begin();
  job.position += length;
  ++queue.open_pieces;
  device_.submit(piece);
  return true;
}

}  // namespace weft::transport::ofi
