// The atomic operations, as the core's updates.
#include "pgas/runtime.hpp"

namespace weft::pgas {
namespace {

using upcxx::detail::atomic_update;

remote::Update update_for(atomic_update given) {
  using enum datatype::Reduction;
  using enum datatype::Representation;
  using Kind = remote::Update::Kind;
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

[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned updates_made = 0;

}  // namespace
}  // namespace weft::pgas

namespace upcxx::detail {

using namespace weft::pgas;
using weft::datatype::Buffer;

void update_here(atomic_update given, void* target, const void* operands, void* before) noexcept {
  guard("atomic_domain", [&](Runtime& runtime) {
    const weft::remote::Update update = update_for(given);
    const int size = update.element_size;
    check_alignment(reinterpret_cast<std::uintptr_t>(target), size);
    weft::remote::apply_to_word(update, static_cast<std::byte*>(target),
                                Buffer::contiguous(operands, update.operand_size(size)),
                                Buffer::contiguous(before, before ? size : 0));
    // A program that spins on a word is waiting, and every wait must move all traffic along.
    if (++updates_made % 64 == 0) runtime.engine.poll(pgas_context);
  });
}

void start_update(atomic_update given, place target, const void* operands, void* before, operation* done) noexcept {
  guard("atomic_domain", [&](Runtime& runtime) {
    const weft::remote::Update update = update_for(given);
    const int size = update.element_size;
    check_place(target);
    check_alignment(target.address, size);
    runtime.transfers.start(done, target, update, Buffer::contiguous(operands, update.operand_size(size)),
                            Buffer::contiguous(before, before ? size : 0));
  });
}

}  // namespace upcxx::detail
