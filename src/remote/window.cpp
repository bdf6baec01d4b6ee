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

}  // namespace

// The ranks that share memory tell each other what they want, where their block is, and where their parts are. A rank
// that fails goes on to the last step, where all ranks learn of it.
class Window::Builder {
 public:
  Builder(Window& window, collective::Team& parent, const Contribution& own)
      : window_(window), parent_(parent), own_(own), node_(window.engine_.node()), sharers_(find_sharers()) {}

  void build() {
    const bool is_large = is_allocated() && own_.size >= least_large_block;
    const bool is_opaque =
        own_.kind == Contribution::Kind::attached || window_.service_.gpus.locate(own_.base, own_.size).device();
    window_.has_far_origins_ = (sharers_ ? sharers_->size() : 1) < parent_.size();
    proposals_ = from_sharers(Proposal{own_.size, own_.unit, own_.alignment, parent_.rank(), is_opaque,
                                       is_large ? memory_headroom() : INFINITY,
                                       parent_.rank() == 0 ? window_.engine_.new_context() : messaging::Context()});
    messaging::Context context = proposals_[0].context;
    if (window_.has_far_origins_)
      parent_.run([&](collective::Call call) { return collective::broadcast(call, Buffer::of(context), 0); });
    window_.team_.emplace(window_.service_.collectives, context, messaging::Traffic::collective, 0, parent_.members(),
                          parent_.rank());
    list_targets();
    if (place() == 0) attempt([&] { allocate(); });
    const memory::Offset block = from_sharers(window_.block_)[0];
    if (block) attempt([&] { settle_in(block); });
    const Target& target = window_.near_[place()];
    conclude(from_sharers(Outcome{target.base, failure_ ? parent_.rank() : INT_MAX, target.key.has_value()}));
  }

 private:
  struct Proposal {
    std::int64_t size, unit, alignment;
    int rank;
    bool is_opaque;
    double headroom;
    messaging::Context context;
  };
  struct Outcome {
    std::byte* base;
    int failed_rank;
    bool is_registered;
  };

  // Null if this rank shares memory with no other.
  collective::Team* find_sharers() const {
    if (own_.kind != Contribution::Kind::shared)
      return parent_.shape() == collective::Shape::one_node       ? &parent_
             : parent_.shape() == collective::Shape::hierarchical ? &parent_.node_team()
                                                                  : nullptr;
    for (int rank = 0; rank < parent_.size(); ++rank)
      if (!node_.placement().is_local(parent_.members()[rank]))
        fail(ErrorClass::rma_shared, "rank {} shares no memory with this one: split with MPI_COMM_TYPE_SHARED first",
             rank);
    return &parent_;
  }
  int place() const { return sharers_ ? sharers_->rank() : 0; }

  template <class T>
  std::vector<T> from_sharers(const T& own) {
    if (!sharers_) return {own};
    std::vector<T> all(sharers_->size());
    const collective::Blocks places(Buffer::of(all[0]), sizeof own);
    parent_.run([&](collective::Call call) {
      return collective::allgather({call.run, *sharers_}, Buffer::of(own), places);
    });
    return all;
  }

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
    window_.near_ = std::vector<Target>(proposals_.size());
    window_.first_near_rank_ = proposals_[0].rank;
    for (int index = 0; const Proposal& proposal : proposals_) {
      Target& target = window_.near_[index];
      static_cast<Description&>(target) = {
          .size = proposal.size, .unit = proposal.unit, .is_opaque = proposal.is_opaque};
      target.rank = proposal.rank;
      target.peer = parent_.members()[proposal.rank];
      target.is_mapped = index == place() || is_allocated();
      target.is_described = true;
      if (proposal.rank == proposals_[0].rank + index++) ++window_.consecutive_near_ranks_;
    }
  }

  std::int64_t controls_size() const { return std::ssize(proposals_) * sizeof(Control); }
  std::int64_t block_size() const {
    std::int64_t size = controls_size();
    for (const Proposal& proposal : proposals_)
      size += is_allocated() ? std::min(proposal.size, largest_part) + proposal.alignment - 1 : 0;
    return size;
  }

  void check_headroom() const {
    double wanted = 0, headroom = INFINITY;
    for (const Proposal& proposal : proposals_) {
      wanted += static_cast<double>(proposal.size);
      headroom = std::min(headroom, proposal.headroom);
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
    std::uninitialized_default_construct_n(reinterpret_cast<Control*>(address_of(window_.block_)), proposals_.size());
  } catch (const Error&) {
    window_.free_block();
    throw;
  }

  void settle_in(memory::Offset block) {
    memory::Arena& arena = node_.arena();
    Target& own = window_.near_[place()];
    own.base = static_cast<std::byte*>(own_.base);
    std::byte* const first = address_of(block);
    auto* control = reinterpret_cast<Control*>(first);
    window_.parts_ = {block + controls_size(), block_size() - controls_size()};
    window_.controls_ = {control, proposals_.size()};
    for (Target& target : window_.near_) target.control = control++;
    memory::Offset next = block + controls_size();
    for (std::size_t index = 0; is_allocated() && index < proposals_.size(); ++index) {
      Target& target = window_.near_[index];
      next += -next % proposals_[index].alignment;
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
    if (window_.has_far_origins_ && !own.is_opaque && own.size > 0) register_part(own);
    window_.exposure_->description = own;
  }

  void register_part(Target& own) {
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
    struct {
      int failed_rank = INT_MAX, is_none_registered = true;
    } least;
    for (int index = 0; const Outcome& outcome : outcomes) {
      least = {std::min(least.failed_rank, outcome.failed_rank), least.is_none_registered && !outcome.is_registered};
      if (Target& target = window_.near_[index++]; !target.is_mapped) target.base = outcome.base;
    }
    const datatype::Reducer minimum{sizeof(int),
                                    datatype::find_kernel(datatype::Reduction::min, datatype::Representation::int32)};
    if (window_.has_far_origins_)
      parent_.run([&](collective::Call call) {
        return collective::allreduce(call, Buffer::of(least), Buffer::of(least), minimum);
      });
    window_.has_registered_block_ = is_allocated() && !least.is_none_registered;
    if (least.failed_rank == INT_MAX) return;
    window_.give_memory_back();
    fail(ErrorClass::no_mem, "{}",
         failure_.value_or(text("rank {} could not get the memory for it", least.failed_rank)));
  }

  Window& window_;
  collective::Team& parent_;
  const Contribution& own_;
  transport::shm::Node& node_;
  collective::Team* const sharers_;
  std::vector<Proposal> proposals_;  // of the sharers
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

void Window::or_abandon(const std::function<void()>& step) try { step(); } catch (const Error& error) {
  if (error.error_class() == ErrorClass::proc_failed || error.error_class() == ErrorClass::revoked) abandon();
  throw;
}

// After a failure nobody knows when the others are done with the window. So its block keeps its addresses, and the last
// of its living sharers to leave gives back only the pages. The rank's own memory is closed to the others: an origin's
// copy by the kernel either sees the mark, or is waited for.
void Window::abandon() {
  deregister();
  std::ignore = mapping_.release();
  if (controls_.empty()) return;
  find_target(team_->rank()).control->is_abandoned = true;
  if (exposure_) {
    for (int local_rank = 0; local_rank < engine_.node().size(); ++local_rank)
      engine_.node().wait_for_zero(local_rank, &transport::shm::LocalRank::copies_underway);
    service_.keep(std::move(exposure_));
  }
  const auto has_left = [this](const Target& sharer) {
    return sharer.control->is_abandoned || engine_.failures().has(sharer.peer);
  };
  if (std::ranges::all_of(near_, has_left)) discard_parts();
}

void Window::discard_parts() {
  if (parts_.size > 0) engine_.node().arena().discard(parts_.first, parts_.size);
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
  if (engine_.failures().are_tolerated()) engine_.attend_to_failures();
  // A sharer that came to the barrier may have given up waiting there, and still uses its control.
  if (block_ && team_->membership()->is_troubled()) {
    discard_parts();
    block_ = 0;
  }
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

Target& Window::find_target(int rank) {
  if (const auto near = std::ranges::lower_bound(near_, rank, {}, &Target::rank);
      near != near_.end() && near->rank == rank)
    return *near;
  const std::lock_guard lock(mutex_);
  const auto [place, is_new] = far_.try_emplace(rank);
  if (is_new) {
    place->second.rank = rank;
    place->second.peer = team_->members()[rank];
  }
  return place->second;
}

const Target& Window::describe(int rank) {
  Target& target = find_target(rank);
  Description description = client_->describe(target);
  // The card reaches only this job's ranks, and not those that shared memory does.
  if (!engine_.node().placement().is_in_job(target.peer) || engine_.node().reaches(target.peer))
    description.key.reset();
  const std::lock_guard lock(mutex_);
  if (!target.is_described) static_cast<Description&>(target) = description;
  target.is_described.store(true, std::memory_order_release);
  return target;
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
  const LockWait wait(controls_, *this->target(team_->rank()).control, engine_.node().self(), *target.control, ticket);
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
