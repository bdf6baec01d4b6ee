#include "remote/segment.hpp"

#include <algorithm>
#include <cmath>

#include "base/cgroup.hpp"
#include "collective/collectives.hpp"

namespace weft::remote {
namespace {

// Each rank allocates its own pages of a large block, and they go back to the system when it is freed.
constexpr std::int64_t least_large_block = 1 << 20;
// Blocks of this size are too few to exhaust a process's mappings, so each has its own.
constexpr std::int64_t least_mapped_alone = 32 << 20;
constexpr std::int64_t largest_part = std::int64_t{1} << 46;  // keeps sums from overflowing

template <class T>
std::vector<T> from_everyone(collective::Team& team, const T& own) {
  std::vector<T> all(team.size());
  const collective::Blocks places(Buffer::of(all[0]), sizeof own);
  team.run([&](collective::Call call) { return collective::allgather(call, Buffer::of(own), places); });
  return all;
}

}  // namespace

// Ranks tell each other what they want, where their blocks are, and how their parts are reached. A rank that fails goes
// on to the last of these steps, where all learn of it.
class Segment::Builder {
 public:
  Builder(Segment& segment, collective::Team& parent, const Contribution& own)
      : segment_(segment), parent_(parent), own_(own), node_(segment.engine_.node()) {}

  void build() {
    const bool is_large = is_allocated() && own_.size >= least_large_block;
    const bool is_opaque =
        own_.kind == Contribution::Kind::attached || segment_.service_.gpus.locate(own_.base, own_.size).device();
    wishes_ = from_everyone(
        parent_, Wish{own_.size, own_.unit, own_.alignment, is_opaque, is_large ? memory_headroom() : INFINITY,
                      parent_.rank() == 0 ? segment_.engine_.new_context() : messaging::Context()});
    segment_.team_.emplace(segment_.service_.collectives, wishes_[0].context, messaging::Traffic::collective, 0,
                           parent_.members(), parent_.rank());
    list_parts();
    if (sharers_[0] == parent_.rank()) attempt([&] { allocate(); });
    const memory::Offset block = from_everyone(parent_, segment_.block_)[sharers_[0]];
    if (block) attempt([&] { settle_in(block); });
    const Part& part = segment_.parts_[parent_.rank()];
    conclude(from_everyone(parent_, Outcome{part.base, part.key, failure_.has_value()}));
  }

 private:
  struct Wish {
    std::int64_t size, unit, alignment;
    bool is_opaque;
    double headroom;
    messaging::Context context;
  };
  struct Outcome {
    std::byte* base;
    std::optional<transport::RemoteRegion> key;
    bool has_failed;
  };

  bool is_allocated() const {
    return own_.kind == Contribution::Kind::allocated || own_.kind == Contribution::Kind::shared;
  }

  template <class Step>
  void attempt(Step step) try {
    step();
  } catch (const std::exception& error) {
    failure_ = error.what();
  }

  void list_parts() {
    segment_.parts_.reserve(parent_.size());
    for (int rank = 0; rank < parent_.size(); ++rank) {
      const int peer = parent_.members()[rank];
      const bool shares =
          own_.kind == Contribution::Kind::shared ? node_.placement().is_resident(peer) : node_.reaches(peer);
      if (own_.kind == Contribution::Kind::shared && !shares)
        fail(ErrorClass::rma_shared, "rank {} shares no memory with this one: split with MPI_COMM_TYPE_SHARED first",
             rank);
      if (shares) sharers_.push_back(rank);
      const bool is_mapped = rank == parent_.rank() || (shares && is_allocated());
      if (is_mapped) segment_.mapped_ranks_.push_back(rank);
      segment_.parts_.push_back({nullptr,
                                 wishes_[rank].size,
                                 wishes_[rank].unit,
                                 nullptr,
                                 {},
                                 rank,
                                 peer,
                                 is_mapped,
                                 wishes_[rank].is_opaque});
    }
    segment_.has_far_origins_ = std::ssize(sharers_) < parent_.size();
  }

  std::int64_t controls_size() const { return std::ssize(sharers_) * sizeof(Control); }
  std::int64_t block_size() const {
    std::int64_t size = controls_size();
    for (const int rank : sharers_)
      size += is_allocated() ? std::min(wishes_[rank].size, largest_part) + wishes_[rank].alignment - 1 : 0;
    return size;
  }

  void check_headroom() const {
    double wanted = 0, headroom = INFINITY;
    for (const Part& part : segment_.parts_) {
      if (!node_.placement().is_resident(part.peer)) continue;
      wanted += static_cast<double>(part.size);
      headroom = std::min(headroom, wishes_[part.rank].headroom);
    }
    constexpr double page_tables = 1.01;
    if (wanted * page_tables > headroom)
      fail(ErrorClass::no_mem, "this node's ranks ask for {:.0f} bytes but it has only {:.0f} left", wanted, headroom);
  }

  std::byte* address_of(memory::Offset block) {
    if (block_size() < least_mapped_alone) return node_.arena().at(block);
    if (!segment_.mapping_) segment_.mapping_ = node_.arena().map(block, block_size());
    return segment_.mapping_.get();
  }

  void allocate() try {
    memory::Arena& arena = node_.arena();
    const std::int64_t size = segment_.block_size_ = block_size();
    if (size < least_large_block) {
      segment_.block_ = arena.allocate_zeroed(size);
    } else {
      check_headroom();
      segment_.block_ = arena.reserve_unmapped(size);
      arena.populate(segment_.block_, controls_size());
    }
    std::uninitialized_default_construct_n(reinterpret_cast<Control*>(address_of(segment_.block_)), sharers_.size());
  } catch (const Error&) {
    segment_.free_block();
    throw;
  }

  void settle_in(memory::Offset block) {
    memory::Arena& arena = node_.arena();
    Part& own = segment_.parts_[parent_.rank()];
    own.base = static_cast<std::byte*>(own_.base);
    std::byte* const first = address_of(block);
    auto* control = reinterpret_cast<Control*>(first);
    segment_.controls_ = {control, sharers_.size()};
    memory::Offset next = block + controls_size();
    for (const int rank : sharers_) {
      Part& part = segment_.parts_[rank];
      part.control = control++;
      if (!is_allocated()) continue;
      next += -next % wishes_[rank].alignment;
      part.base = first + (next - block);
      // Pages lie near the core that allocates them.
      if (&part == &own && block_size() >= least_large_block) arena.populate(next, part.size);
      next += part.size;
    }

    const bool needs_service = segment_.has_far_origins_ || (!is_allocated() && parent_.size() > 1);
    if (needs_service || own_.kind == Contribution::Kind::attached)
      segment_.exposure_ = std::make_unique<Exposure>(*own.control, own_.kind == Contribution::Kind::attached);
    if (!needs_service) return;
    segment_.exposure_->controls = segment_.controls_;
    segment_.service_.server().add(segment_.name(), *segment_.exposure_, segment_.has_far_origins_);
    segment_.client_ = std::make_unique<Client>(segment_.service_, segment_.name());
    if (!segment_.has_far_origins_ || own.is_opaque || own.size == 0) return;
    if (is_allocated()) {
      segment_.stable_part_ = own.base;
      segment_.engine_.transports().add_stable_memory({own.base, own.size});
    }
    segment_.lease_ = segment_.engine_.open_lane(service_context).register_for_rma({own.base, own.size});
    if (segment_.lease_) own.key = segment_.lease_->remote;
  }

  void conclude(const std::vector<Outcome>& outcomes) {
    for (Part& part : segment_.parts_) {
      if (outcomes[part.rank].has_failed) {
        segment_.give_memory_back();
        fail(ErrorClass::no_mem, "{}", failure_.value_or(text("rank {} could not get the memory for it", part.rank)));
      }
      if (part.is_mapped) continue;
      part.base = outcomes[part.rank].base;
      if (!part.control && node_.placement().is_in_job(part.peer)) part.key = outcomes[part.rank].key;
    }
  }

  Segment& segment_;
  collective::Team& parent_;
  const Contribution& own_;
  transport::shm::Node& node_;
  std::vector<Wish> wishes_;
  std::vector<int> sharers_;  // the ranks that share memory with this one, which is among them
  std::optional<std::string> failure_;
};

Segment::Segment(Service& service, collective::Team& parent, const Contribution& own)
    : service_(service), engine_(service.engine()) {
  Builder(*this, parent, own).build();
}

void Segment::close() {
  finish_there(nullptr);
  team_->run(collective::barrier);
  give_memory_back();
}

void Segment::give_memory_back() {
  if (client_) service_.server().remove(name(), has_far_origins_);
  lease_.reset();
  if (stable_part_) engine_.transports().remove_stable_memory(stable_part_);
  free_block();
  engine_.node().arena().unmap_unused();
}

void Segment::free_block() {
  mapping_.reset();
  const memory::Offset block = std::exchange(block_, 0);
  if (!block) return;
  memory::Arena& arena = engine_.node().arena();
  if (block_size_ >= least_large_block)
    arena.release(block, block_size_);
  else
    arena.free(block, block_size_);
}

// Of this rank's own part, since no other that is opaque is mapped.
Buffer Segment::examine(Place place) const {
  if (exposure_ && !exposure_->contains(place.low, place.high, !place.data.layout)) fail_not_attached(team_->rank());
  return place.located(service_.gpus);
}

void Segment::lock(const Part& part, LockMode mode) {
  if (!part.control) return client_->lock(part, mode);
  TicketLock& lock = part.control->lock;
  const TicketLock::Ticket ticket = lock.ask(mode);
  if (lock.is_granted(ticket)) return;
  const LockWait wait(controls_, *parts_[team_->rank()].control, engine_.node().self(), *part.control, ticket);
  engine_.wait(
      team_->context(), [&] { return lock.is_granted(ticket); },
      [&](diagnosis::Needs& needs) {
        needs.add({diagnosis::Need::Kind::window, team_->context().value, team_->members()[part.rank]});
      });
}

void Segment::unlock(const Part& part, LockMode mode) {
  struct Release {
    ~Release() { unlock_and_wake(segment.controls_, control, mode, segment.engine_.node()); }
    Segment& segment;
    Control& control;
    LockMode mode;
  };
  if (part.control) {
    const Release even_if_refused{*this, *part.control, mode};
    if (!part.is_mapped) client_->finish_there(&part);
  } else {
    client_->unlock(part, mode);
  }
  poll_now_and_then();
}

}  // namespace weft::remote
