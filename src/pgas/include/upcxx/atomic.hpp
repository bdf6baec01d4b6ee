// Atomic domains. A card's updates are not atomic with a CPU's. So a domain that spans nodes leaves all of its updates
// to the network card, the local ones too, if the card has every one of its operations. Any other leaves all to the
// CPUs.
#pragma once

#include <vector>

#include "detail/notification.hpp"
#include "global_ptr.hpp"

namespace upcxx {

// clang-format off
enum class atomic_op : std::uint8_t {
  load, store, compare_exchange,
  add, fetch_add, sub, fetch_sub, mul, fetch_mul, min, fetch_min, max, fetch_max, inc, fetch_inc, dec, fetch_dec,
  bit_and, fetch_bit_and, bit_or, fetch_bit_or, bit_xor, fetch_bit_xor,
};
// clang-format on

// Each operation has three forms: without the old value, with it as a result, and with it stored at `old`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define UPCXXI_ATOMIC_FORMS(name, action, operand, ...)                                                  \
  template <class Cx = detail::default_cx>                                                               \
  auto name(__VA_ARGS__, std::memory_order, Cx&& cx = {}) const {                                        \
    return store_old(atomic_op::name, update::action, target, {operand}, nullptr, std::forward<Cx>(cx)); \
  }                                                                                                      \
  UPCXXI_FETCHING_FORMS(fetch_##name, action, (operands{operand}), __VA_ARGS__)

#define UPCXXI_FETCHING_FORMS(name, action, given, ...)                                          \
  template <class Cx = detail::default_cx>                                                       \
  auto name(__VA_ARGS__, std::memory_order, Cx&& cx = {}) const {                                \
    return produce_old(atomic_op::name, update::action, target, given, std::forward<Cx>(cx));    \
  }                                                                                              \
  template <class Cx = detail::default_cx>                                                       \
  auto name(__VA_ARGS__, T* old, std::memory_order, Cx&& cx = {}) const {                        \
    return store_old(atomic_op::name, update::action, target, given, old, std::forward<Cx>(cx)); \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <class T>
class atomic_domain final {
  static_assert(std::is_arithmetic_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "an atomic domain is of float, double, or an integer of 32 or 64 bits");
  using update = detail::atomic_update;
  using operands = std::array<T, 2>;

 public:
  atomic_domain() = default;
  atomic_domain(const std::vector<atomic_op>& ops, const team& ranks = world()) : team_(ranks.id()), allowed_(by_card) {
    for (const atomic_op op : ops) {
      if (std::is_floating_point_v<T> && op >= atomic_op::bit_and)
        detail::fatal("an atomic domain of floating-point numbers cannot have bitwise operations");
      allowed_ |= bit_of(op);
      if (!detail::card_can_update(ranks.upcxx_core(), {action_of(op), type})) allowed_ &= ~by_card;
    }
  }
  atomic_domain(atomic_domain&& other) noexcept : team_(std::exchange(other.team_, {})), allowed_(other.allowed_) {}
  atomic_domain& operator=(atomic_domain&& other) noexcept {
    team_ = std::exchange(other.team_, {});
    allowed_ = other.allowed_;
    return *this;
  }

  bool is_active() const { return team_ != team_id(); }
  void destroy(entry_barrier level = entry_barrier::user) {
    if (is_active() && level != entry_barrier::none) team_.here().upcxx_enter(level);
    team_ = {};
  }

  template <class Cx = detail::default_cx>
  auto store(global_ptr<T> target, T value, std::memory_order, Cx&& cx = {}) const {
    return store_old(atomic_op::store, update::store, target, {value}, nullptr, std::forward<Cx>(cx));
  }
  UPCXXI_FETCHING_FORMS(load, load, operands(), global_ptr<const T> target)
  UPCXXI_FETCHING_FORMS(compare_exchange, compare_exchange, (operands{desired, expected}), global_ptr<T> target,
                        T expected, T desired)
  UPCXXI_ATOMIC_FORMS(add, add, value, global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(sub, add, negative(value), global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(mul, mul, value, global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(min, min, value, global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(max, max, value, global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(bit_and, bit_and, value, global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(bit_or, bit_or, value, global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(bit_xor, bit_xor, value, global_ptr<T> target, T value)
  UPCXXI_ATOMIC_FORMS(inc, add, 1, global_ptr<T> target)
  UPCXXI_ATOMIC_FORMS(dec, add, negative(1), global_ptr<T> target)

 private:
  static constexpr update::value_type type = std::is_floating_point_v<T>
                                                 ? (sizeof(T) == 4 ? update::float32 : update::float64)
                                             : std::is_signed_v<T> ? (sizeof(T) == 4 ? update::int32 : update::int64)
                                                                   : (sizeof(T) == 4 ? update::uint32 : update::uint64);

  static constexpr std::uint32_t by_card = std::uint32_t{1} << 31;

  static update::action_type action_of(atomic_op op) {
    // In the order of atomic_op, where each from `add` on is followed by its fetching form.
    constexpr std::array<update::action_type, 10> pairs{update::add,    update::add,    update::mul, update::min,
                                                        update::max,    update::add,    update::add, update::bit_and,
                                                        update::bit_or, update::bit_xor};
    const int number = static_cast<int>(op), first_pair = static_cast<int>(atomic_op::add);
    return number < first_pair ? static_cast<update::action_type>(number) : pairs[(number - first_pair) / 2];
  }
  auto starter() const { return allowed_ & by_card ? detail::start_update_by_card : detail::start_update; }
  static std::uint32_t bit_of(atomic_op op) { return std::uint32_t{1} << static_cast<int>(op); }
  static T negative(T value) {
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(-static_cast<std::make_unsigned_t<T>>(value));
    else
      return -value;
  }

  // Returns false unless this rank's CPU can make the update.
  template <class Cx>
  bool try_here(atomic_op op, update::action_type action, detail::place target, const operands& given, T* old) const {
    detail::check_events<Cx, false, false>();
    detail::expect(is_active(), "an atomic domain was used that is not active");
    detail::expect(allowed_ & bit_of(op), "an atomic operation was used that its domain was not constructed with");
    detail::debug_check(target, sizeof(T), "atomic_domain");
    if (!detail::is_local_owner(target.owner) || (allowed_ & by_card)) return false;
    detail::update_here({action, type}, detail::pointer_to(target.address), given.data(), old);
    return true;
  }

  template <class Cx>
  auto produce_old(atomic_op op, update::action_type action, global_ptr<const T> target, operands given,
                   Cx&& cx) const {
    if (T old; try_here<Cx>(op, action, target.upcxx_place, given, &old))
      return detail::finish_now(std::forward<Cx>(cx), old);
    return detail::make_pending<detail::value_payload<T>, T>(std::forward<Cx>(cx))->start([&](auto& done) {
      starter()({action, type}, target.upcxx_place, given.data(), done.value.address(), &done);
    });
  }

  template <class Cx>
  auto store_old(atomic_op op, update::action_type action, global_ptr<const T> target, operands given, T* old,
                 Cx&& cx) const {
    if (try_here<Cx>(op, action, target.upcxx_place, given, old)) return detail::finish_now(std::forward<Cx>(cx));
    return detail::make_pending<detail::no_payload>(std::forward<Cx>(cx))->start([&](detail::operation& done) {
      starter()({action, type}, target.upcxx_place, given.data(), old, &done);
    });
  }

  team_id team_;
  std::uint32_t allowed_ = 0;  // a bit for each operation, and `by_card`
};

#undef UPCXXI_ATOMIC_FORMS
#undef UPCXXI_FETCHING_FORMS

}  // namespace upcxx
