#include "pgas/transfers.hpp"

#include "pgas/runtime.hpp"

namespace weft::pgas {
namespace {

using datatype::Buffer;
using upcxx::detail::place;

// Segments are named like contexts.
const std::uint64_t heap_segment = pgas_context.value, device_segment = pgas_context.value + 1;
// The card takes less through a bounce buffer.
constexpr std::int64_t least_registered_transfer = 16 * 1024;

}  // namespace

void check_place(place where) {
  if (where.owner == 0 || where.address == 0) fail(ErrorClass::buffer, "a pointer is null");
  if (where.owner < 0 || where.owner > upcxx::detail::job.rank_n || (where.device == 0 && where.address >> 46))
    fail(ErrorClass::buffer, "a global_ptr points to no rank's memory: it is uninitialised, or was overwritten");
}

void fail_outside_heap(int rank) {
  fail(ErrorClass::rma_range, "an access lies outside the shared heap and the device segments of rank {}", rank);
}

// It is the engine's until it is done, so it also moves along inside MPI and on the progress thread.
class Transfers::Underway final : public messaging::Activity {
 public:
  Underway(Transfers& transfers, const upcxx::detail::transfer& how)
      : transfers_(transfers), done_(how.done), letters_(how.letters) {}

  void add(remote::AccessPtr access, place owner) {
    accesses_.push_back(std::move(access));
    rank_ = owner.owner - 1;
  }
  Buffer keep(std::vector<std::byte> bytes) { return Buffer::of_all(kept_.emplace_back(std::move(bytes))); }
  bool has_letters() const { return letters_ != nullptr; }

  void check() const try {
    for (const remote::AccessPtr& access : accesses_) access->check();
  } catch (const Error&) {
    fail_outside_heap(rank_);
  }

  Outcome advance() override {
    if (!std::ranges::all_of(accesses_, &remote::Access::is_done)) return Outcome::blocked;
    check();
    const std::unique_ptr<Underway> self(this);
    for (auto* next = letters_.get(); next; next = next->next.get())
      transfers_.mailbox_.post(next->peer, Mailbox::call, next->bytes.release());
    transfers_.with_letters_ -= has_letters();
    --transfers_.underway_;
    upcxx::detail::enqueue(*done_->home, done_);
    return Outcome::finished;
  }

 private:
  Transfers& transfers_;
  upcxx::detail::operation* const done_;
  const std::unique_ptr<upcxx::detail::letter> letters_;
  std::vector<remote::AccessPtr> accesses_;
  std::vector<std::vector<std::byte>> kept_;
  int rank_ = 0;
};

Transfers::Transfers(remote::Service& service, Heap& heap, Mailbox& mailbox)
    : service_(service),
      heap_(heap),
      mailbox_(mailbox),
      to_heaps_(service, heap_segment),
      to_devices_(service, device_segment) {}

void Transfers::start_serving(bool has_far_origins) {
  if (is_serving_.exchange(true)) return;
  service_.server().add(heap_segment, heap_.exposure, has_far_origins);
  service_.server().add(device_segment, device_exposure, has_far_origins);
}

std::optional<Buffer> Transfers::at_hand(const Side& side) const {
  if (side.owner.device == place::private_memory) return side.place.data;
  const int rank = side.owner.owner - 1;
  if (side.owner.device == 0 ? !upcxx::local_team_contains(rank) : rank != upcxx::detail::job.rank_me)
    return std::nullopt;
  if (side.owner.device == 0) return side.place.within(heap_.arena).data;
  if (!device_exposure.contains(side.place.low, side.place.high, true)) fail_outside_heap(rank);
  return side.place.located(service_.gpus);
}

remote::Owner Transfers::prepare(place target, const Buffer& here) {
  const int rank = target.owner - 1;
  if (target.device != 0 || !to_heaps_.has_rma() || service_.engine().node().reaches(rank)) return {rank, rank};
  if (here.is_contiguous() && here.size >= least_registered_transfer) heap_.register_blocks_of(here);
  return {rank, rank, remote::Owner::Shortcut::key_on_demand};
}

void Transfers::start(const upcxx::detail::transfer& how, std::span<const Copy> copies) {
  auto transfer = std::make_unique<Underway>(*this, how);
  for (const auto& [from, to] : copies) {
    if (from.place.data.size == 0) continue;
    std::optional<Buffer> source = at_hand(from);
    const std::optional<Buffer> destination = at_hand(to);
    if (source && destination) {
      datatype::copy(*source, *destination);
      continue;
    }
    note_message((source ? to : from).owner.owner - 1, from.place.data.size);
    // A source must be free when the call returns, so a far one is waited for. So it is if the bytes must go on.
    if (!source) {
      if (!destination) source = transfer->keep(std::vector<std::byte>(from.place.data.size));
      const Buffer& space = destination ? *destination : *source;
      const remote::AccessPtr access =
          requester_for(from.owner).get(prepare(from.owner, space), from.place, space).access;
      access->keep(to.layout);
      transfer->add(access, from.owner);
      if (!destination || how.buffers_source) {
        access->wait();
        transfer->check();
      }
    } else if (how.buffers_source) {
      source = transfer->keep(datatype::packed_copy(*source));
    }
    if (destination) continue;
    const remote::AccessPtr access =
        requester_for(to.owner).put(prepare(to.owner, *source), to.place, *source, true).access;
    access->keep(from.layout);
    transfer->add(access, to.owner);
  }
  launch(std::move(transfer));
}

void Transfers::start(upcxx::detail::operation* done, place target, const remote::Accumulate& accumulate,
                      const Buffer& operand, const Buffer& before, std::optional<transport::Atomic> by_card) {
  auto transfer = std::make_unique<Underway>(*this, upcxx::detail::transfer{.done = done});
  const remote::Place word{Buffer::contiguous(datatype::displace(nullptr, target.address), accumulate.element_size),
                           target.address, target.address + accumulate.element_size};
  const remote::Owner owner{target.owner - 1, target.owner - 1};
  note_message(target.owner - 1, accumulate.element_size);
  remote::AccessPtr access;
  if (by_card) {
    transport::AtomicAccess atomic{.atomic = *by_card, .before = before.size > 0 ? before.base : nullptr};
    const std::int64_t size = accumulate.element_size;
    if (operand.size > 0) operand.pack(0, size, reinterpret_cast<std::byte*>(&atomic.operand));
    if (operand.size > size) operand.pack(size, size, reinterpret_cast<std::byte*>(&atomic.expected));
    access = to_heaps_.accumulate_by_card(owner, target.address, atomic);
  }
  // A block that could not be registered is so for every rank, and all leave its words to the target's CPU.
  transfer->add(access ? access : to_heaps_.accumulate(owner, word, accumulate, operand, before, true).access, target);
  launch(std::move(transfer));
}

void Transfers::launch(std::unique_ptr<Underway> transfer) {
  with_letters_ += transfer->has_letters();
  ++underway_;
  service_.engine().add(*transfer.release(), remote::service_context);
}

}  // namespace weft::pgas

upcxx::detail::letter* upcxx::detail::hold_call(intrank_t rank, outgoing call, letter* others) noexcept {
  using namespace weft::pgas;
  return measured("remote_cx::as_rpc", [&](Runtime& runtime) {
    check_rank(rank, job.rank_n);
    note_message(rank, call.size);
    runtime.mailbox.wait_for_room(rank);
    return new letter{rank, Bytes(call), std::unique_ptr<letter>(others)};
  });
}
