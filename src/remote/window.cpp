#include "remote/window.hpp"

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
class Window::Builder {
 public:
  Builder(Window& window, collective::Team& parent, const Contribution& own)
      : window_(window), parent_(parent), own_(own), node_(window.engine_.node()) {}

  void build() {
    const bool is_large = is_allocated() && own_.size >= least_large_block;
    const bool is_opaque =
        own_.kind == Contribution::Kind::attached || window_.service_.gpus.locate(own_.base, own_.size).device();
    proposals_ = from_everyone(
        parent_, Proposal{own_.size, own_.unit, own_.alignment, is_opaque, is_large ? memory_headroom() : INFINITY,
                          parent_.rank() == 0 ? window_.engine_.new_context() : messaging::Context()});
    window_.team_.emplace(window_.service_.collectives, proposals_[0].context, messaging::Traffic::collective, 0,
                          parent_.members(), parent_.rank());
    list_targets();
    if (sharers_[0] == parent_.rank()) attempt([&] { allocate(); });
    const memory::Offset block = from_everyone(parent_, window_.block_)[sharers_[0]];
    if (block) attempt([&] { settle_in(block); });
    const Target& target = window_.targets_[parent_.rank()];
    conclude(from_everyone(parent_, Outcome{target.base, target.key, failure_.has_value()}));
  }

 private:
  struct Proposal {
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

  void list_targets() {
    window_.targets_.reserve(parent_.size());
    for (int rank = 0; rank < parent_.size(); ++rank) {
      const int peer = parent_.members()[rank];
      const bool shares =
          own_.kind == Contribution::Kind::shared ? node_.placement().is_local(peer) : node_.reaches(peer);
      if (own_.kind == Contribution::Kind::shared && !shares)
        fail(ErrorClass::rma_shared, "rank {} shares no memory with this one: split with MPI_COMM_TYPE_SHARED first",
             rank);
      if (shares) sharers_.push_back(rank);
      const bool is_mapped = rank == parent_.rank() || (shares && is_allocated());
      if (is_mapped) window_.mapped_ranks_.push_back(rank);
      window_.targets_.push_back({nullptr,
                                  proposals_[rank].size,
                                  proposals_[rank].unit,
                                  nullptr,
                                  {},
                                  rank,
                                  peer,
                                  is_mapped,
                                  proposals_[rank].is_opaque});
    }
    window_.has_far_origins_ = std::ssize(sharers_) < parent_.size();
  }

  std::int64_t controls_size() const { return std::ssize(sharers_) * sizeof(Control); }
  std::int64_t block_size() const {
    std::int64_t size = controls_size();
    for (const int rank : sharers_)
      size += is_allocated() ? std::min(proposals_[rank].size, largest_part) + proposals_[rank].alignment - 1 : 0;
    return size;
  }

  void check_headroom() const {
    double wanted = 0, headroom = INFINITY;
    for (const Target& target : window_.targets_) {
      if (!node_.placement().is_local(target.peer)) continue;
      wanted += static_cast<double>(target.size);
      headroom = std::min(headroom, proposals_[target.rank].headroom);
    }
    constexpr double page_tables = 1.01;
    if (wanted * page_tables > headroom)
      fail(ErrorClass::no_mem, "this node's ranks ask for {:.0f} bytes but it has only {:.0f} left", wanted, headroom);
  }

  std::byte* address_of(memory::Offset block) {
    if (block_size() < least_mapped_alone) return node_.arena().at(block);
    if (!window_.mapping_) window_.mapping_ = node_.arena().map(block, block_size());
    return window_.mapping_.get();
  }

  void allocate() try {
    memory::Arena& arena = node_.arena();
    const std::int64_t size = window_.block_size_ = block_size();
    if (size < least_large_block) {
      window_.block_ = arena.allocate_zeroed(size);
    } else {
      check_headroom();
      window_.block_ = arena.reserve_unmapped(size);
      arena.populate(window_.block_, controls_size());
    }
    std::uninitialized_default_construct_n(reinterpret_cast<Control*>(address_of(window_.block_)), sharers_.size());
  } catch (const Error&) {
    window_.free_block();
    throw;
  }

  void settle_in(memory::Offset block) {
    memory::Arena& arena = node_.arena();
    Target& own = window_.targets_[parent_.rank()];
    own.base = static_cast<std::byte*>(own_.base);
    std::byte* const first = address_of(block);
    auto* control = reinterpret_cast<Control*>(first);
    window_.controls_ = {control, sharers_.size()};
    memory::Offset next = block + controls_size();
    for (const int rank : sharers_) {
      Target& target = window_.targets_[rank];
      target.control = control++;
      if (!is_allocated()) continue;
      next += -next % proposals_[rank].alignment;
      target.base = first + (next - block);
      // Pages lie near the core that allocates them.
      if (&target == &own && block_size() >= least_large_block) arena.populate(next, target.size);
      next += target.size;
    }

    const bool needs_service = window_.has_far_origins_ || (!is_allocated() && parent_.size() > 1);
    if (needs_service || own_.kind == Contribution::Kind::attached)
      window_.exposure_ = std::make_unique<Exposure>(*own.control, own_.kind == Contribution::Kind::attached);
    if (!needs_service) return;
    window_.exposure_->controls = window_.controls_;
    window_.exposure_->membership = window_.team_->membership();
    window_.service_.server().add(window_.name(), *window_.exposure_, window_.has_far_origins_);
    window_.client_ = std::make_unique<Client>(window_.service_, window_.name());
    if (!window_.has_far_origins_ || own.is_opaque || own.size == 0) return;
    if (is_allocated()) {
      window_.stable_part_ = own.base;
      window_.engine_.transports().add_stable_memory({own.base, own.size});
    }
    window_.lease_ = window_.engine_.open_lane(service_context).register_for_rma({own.base, own.size});
    if (window_.lease_)
      own.key = window_.lease_->remote;
    else
      window_.deregister();
  }

  void conclude(const std::vector<Outcome>& outcomes) {
    window_.has_registered_block_ =
        is_allocated() && std::ranges::any_of(outcomes, [](const Outcome& outcome) { return outcome.key.has_value(); });
    for (Target& target : window_.targets_) {
      if (outcomes[target.rank].has_failed) {
        window_.give_memory_back();
        fail(ErrorClass::no_mem, "{}", failure_.value_or(text("rank {} could not get the memory for it", target.rank)));
      }
      if (target.is_mapped) continue;
      target.base = outcomes[target.rank].base;
      if (!target.control && node_.placement().is_in_job(target.peer)) target.key = outcomes[target.rank].key;
    }
  }

  Window& window_;
  collective::Team& parent_;
  const Contribution& own_;
  transport::shm::Node& node_;
  std::vector<Proposal> proposals_;
  std::vector<int> sharers_;  // the ranks that share memory with this one, which is among them
  std::optional<std::string> failure_;
};

Window::Window(Service& service, collective::Team& parent, const Contribution& own)
    : service_(service), engine_(service.engine()) {
  or_abandon([&] { Builder(*this, parent, own).build(); });
}

void Window::close() {
  or_abandon([this] {
    finish_there(nullptr);
    team_->run(collective::barrier);
    give_memory_back();
  });
}

// After a failure nobody knows when the others are done with the window. So its shared memory stays, and the rank's own
// is closed to them: an origin's copy by the kernel either sees the mark, or is waited for.
void Window::or_abandon(const std::function<void()>& step) try { step(); } catch (const Error& error) {
  if (error.error_class() != ErrorClass::proc_failed && error.error_class() != ErrorClass::revoked) throw;
  deregister();
  std::ignore = mapping_.release();
  if (!exposure_) throw;
  exposure_->control.is_abandoned = true;
  for (int local_rank = 0; local_rank < engine_.node().size(); ++local_rank)
    engine_.node().wait_for_zero(local_rank, &transport::shm::LocalRank::copies_underway);
  service_.keep(std::move(exposure_));
  throw;
}

void Window::deregister() {
  lease_.reset();
  if (stable_part_) engine_.transports().remove_stable_memory(std::exchange(stable_part_, nullptr));
}

void Window::give_memory_back() {
  if (client_) service_.server().remove(name(), has_far_origins_);
  deregister();
  // Otherwise another thread's new window could get these addresses, with new pages, while a rank has the old ones
  // registered.
  if (has_registered_block_) team_->run(collective::barrier);
  free_block();
  engine_.node().arena().unmap_unused();
}

void Window::free_block() {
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
Buffer Window::examine(Place place) const {
  if (exposure_ && !exposure_->contains(place.low, place.high, !place.data.layout)) fail_not_attached(team_->rank());
  return place.located(service_.gpus);
}

void Window::lock(const Target& target, LockMode mode) {
  if (!target.control) return client_->lock(target, mode);
  TicketLock& lock = target.control->lock;
  const TicketLock::Ticket ticket = lock.ask(mode);
  if (lock.is_granted(ticket)) return;
  const LockWait wait(controls_, *targets_[team_->rank()].control, engine_.node().self(), *target.control, ticket);
  team_->wait([&] { return lock.is_granted(ticket); },
              [&](diagnosis::Needs& needs) {
                needs.add({diagnosis::Need::Kind::window, team_->context().value, team_->members()[target.rank]});
              });
}

void Window::unlock(const Target& target, LockMode mode) {
  struct Release {
    ~Release() { unlock_and_wake(window.controls_, control, mode, window.engine_.node()); }
    Window& window;
    Control& control;
    LockMode mode;
  };
  if (target.control) {
    const Release even_if_refused{*this, *target.control, mode};
    if (!target.is_mapped) client_->finish_there(&target);
  } else {
    client_->unlock(target, mode);
  }
  poll_now_and_then();
}

}  // namespace weft::remote
