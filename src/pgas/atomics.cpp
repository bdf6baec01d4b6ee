// The atomic operations, as the core's updates.
#include "pgas/runtime.hpp"

namespace weft::pgas {
namespace {

using upcxx::detail::atomic_update;

remote::Accumulate accumulate_for(atomic_update given) {
  using enum datatype::Reduction;
  using enum datatype::Representation;
  using Kind = remote::Accumulate::Kind;
  // In the order of atomic_update's enumerators.
  static constexpr std::array kinds{Kind::read, Kind::replace, Kind::compare_and_swap};
  static constexpr std::array reductions{sum, prod, min, max, band, bor, bxor};
  static constexpr std::array representations{int32, int64, uint32, uint64, float32, float64};
  const int size = given.type % 2 == 0 ? 4 : 8;
  if (given.action < atomic_update::add) return {kinds[given.action], size};
  return {Kind::reduce, size, reductions[given.action - atomic_update::add], representations[given.type]};
}

void check_alignment(std::uintptr_t address, int size) {
  if (address % size != 0) fail(ErrorClass::buffer, "the target is not aligned to its {} bytes", size);
}

// The two have their enumerators in the same order.
transport::Atomic atomic_for(atomic_update given) {
  static_assert(atomic_update::bit_xor == static_cast<int>(transport::Atomic::Action::bxor) &&
                atomic_update::float64 == static_cast<int>(transport::Atomic::Type::float64));
  return {static_cast<transport::Atomic::Action>(given.action), static_cast<transport::Atomic::Type>(given.type)};
}

void start_far_update(atomic_update given, upcxx::detail::place target, const void* operands, void* before,
                      upcxx::detail::operation* done, std::optional<transport::Atomic> by_card) {
  measured("atomic_domain", [&](Runtime& runtime) {
    const remote::Accumulate accumulate = accumulate_for(given);
    const int size = accumulate.element_size;
    check_place(target);
    check_alignment(target.address, size);
    runtime.transfers.start(done, target, accumulate,
                            datatype::Buffer::contiguous(operands, accumulate.operand_size(size)),
                            datatype::Buffer::contiguous(before, before ? size : 0), by_card);
  });
}

[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned updates_made = 0;

}  // namespace
}  // namespace weft::pgas

namespace upcxx::detail {

using namespace weft::pgas;
using weft::datatype::Buffer;

void update_here(atomic_update given, void* target, const void* operands, void* before) noexcept {
  measured("atomic_domain", [&](Runtime& runtime) {
    const weft::remote::Accumulate accumulate = accumulate_for(given);
    const int size = accumulate.element_size;
    check_alignment(reinterpret_cast<std::uintptr_t>(target), size);
    weft::remote::apply_to_word(accumulate, static_cast<std::byte*>(target),
                                Buffer::contiguous(operands, accumulate.operand_size(size)),
                                Buffer::contiguous(before, before ? size : 0));
    // A program that spins on a word is waiting, and every wait must move all traffic along.
    if (++updates_made % 64 == 0) runtime.engine.poll(pgas_context);
  });
}

void start_update(atomic_update given, place target, const void* operands, void* before, operation* done) noexcept {
  start_far_update(given, target, operands, before, done, std::nullopt);
}

void start_update_by_card(atomic_update given, place target, const void* operands, void* before,
                          operation* done) noexcept {
  start_far_update(given, target, operands, before, done, atomic_for(given));
}

// Every rank of the team comes to the same answer, since a job's ranks have one kind of card.
bool card_can_update(const team_core* team, atomic_update given) noexcept {
  return guard("atomic_domain", [&](Runtime& runtime) {
    if (!runtime.engine.open_lane(weft::remote::service_context).has_atomic(atomic_for(given))) return false;
    // Among neighbours, the CPU's instructions are far quicker.
    const weft::messaging::PeerList& members = team->members->members();
    for (int rank = 0; rank < members.size(); ++rank)
      if (!local_team_contains(members[rank])) return true;
    return false;
  });
}

}  // namespace upcxx::detail
