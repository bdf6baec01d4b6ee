// Barriers, broadcasts and reductions. They are the core's, as MPI's are.
#pragma once

#include "rma.hpp"

namespace upcxx {
namespace detail {

enum class arithmetic { add, mul, min, max, bit_and, bit_or, bit_xor };

template <arithmetic Op>
struct arithmetic_op {
  template <class T>
  T operator()(const T& a, const as_given<T>& b) const {
    constexpr bool is_bool = std::is_same_v<T, bool>;
    if constexpr (Op == arithmetic::min)
      return b < a ? b : a;
    else if constexpr (Op == arithmetic::max)
      return a < b ? b : a;
    else if constexpr (Op == arithmetic::bit_or || (Op == arithmetic::add && is_bool))
      return static_cast<T>(a | b);
    else if constexpr (Op == arithmetic::bit_and || (Op == arithmetic::mul && is_bool))
      return static_cast<T>(a & b);
    else if constexpr (Op == arithmetic::add)
      return static_cast<T>(a + b);
    else if constexpr (Op == arithmetic::mul)
      return static_cast<T>(a * b);
    else
      return static_cast<T>(a ^ b);
  }
};

// upcxx-utils instantiates its templates for the operations' types, by the names that Berkeley's UPC++ has for them.
using opfn_add = arithmetic_op<arithmetic::add>;
using opfn_mul = arithmetic_op<arithmetic::mul>;
using opfn_bit_and = arithmetic_op<arithmetic::bit_and>;
using opfn_bit_or = arithmetic_op<arithmetic::bit_or>;
using opfn_bit_xor = arithmetic_op<arithmetic::bit_xor>;
template <bool IsMin>
using opfn_min_not_max = arithmetic_op<IsMin ? arithmetic::min : arithmetic::max>;
template <class Op, bool IsFast>
using op_wrap = Op;

template <class Base, class T, class Op>
struct reduction_payload : Base {
  explicit reduction_payload(Op given) : op(std::move(given)) {}

  static void reduce(void* erased, const char* const* inputs, std::size_t input_count, char* output,
                     std::size_t count) {
    for (std::size_t offset = 0; offset < count * sizeof(T); offset += sizeof(T)) {
      slot<T> sum, next;
      std::memcpy(sum.address(), inputs[0] + offset, sizeof(T));
      for (std::size_t input = 1; input < input_count; ++input) {
        std::memcpy(next.address(), inputs[input] + offset, sizeof(T));
        const T combined = (*static_cast<Op*>(erased))(sum.get(), next.get());
        std::memcpy(sum.address(), raw_address(combined), sizeof(T));
      }
      std::memcpy(output + offset, sum.address(), sizeof(T));
    }
  }

  Op op;
};

template <class T, class Op, class Cx>
auto reduce_value(collective::kind_type kind, const T& value, Op&& op, intrank_t root, const team& ranks, Cx&& cx) {
  check_element<T>();
  check_events<Cx, false, false>();
  using payload = reduction_payload<value_payload<T>, T, std::decay_t<Op>>;
  return detail::make_pending<payload, T>(std::forward<Cx>(cx), std::forward<Op>(op))->start([&](auto& done) {
    void* const kept = std::memcpy(done.value.address(), raw_address(value), sizeof(T));
    start_collective(ranks.upcxx_core(), {kind, root, kept, kept, 1, sizeof(T), &payload::reduce, &done.op}, &done);
  });
}

template <class T, class Op, class Cx>
auto reduce_array(collective::kind_type kind, const T* src, T* dst, std::size_t count, Op&& op, intrank_t root,
                  const team& ranks, Cx&& cx) {
  check_element<T>();
  check_events<Cx, false, false>();
  using payload = reduction_payload<no_payload, T, std::decay_t<Op>>;
  return detail::make_pending<payload>(std::forward<Cx>(cx), std::forward<Op>(op))->start([&](auto& done) {
    start_collective(ranks.upcxx_core(), {kind, root, src, dst, count, sizeof(T), &payload::reduce, &done.op}, &done);
  });
}

}  // namespace detail

inline constexpr detail::arithmetic_op<detail::arithmetic::add> op_fast_add{};
inline constexpr detail::arithmetic_op<detail::arithmetic::mul> op_fast_mul{};
inline constexpr detail::arithmetic_op<detail::arithmetic::min> op_fast_min{};
inline constexpr detail::arithmetic_op<detail::arithmetic::max> op_fast_max{};
inline constexpr detail::arithmetic_op<detail::arithmetic::bit_and> op_fast_bit_and{};
inline constexpr detail::arithmetic_op<detail::arithmetic::bit_or> op_fast_bit_or{};
inline constexpr detail::arithmetic_op<detail::arithmetic::bit_xor> op_fast_bit_xor{};

inline void barrier(const team& ranks = world()) { ranks.upcxx_enter(entry_barrier::user); }

template <class Cx = detail::default_cx>
auto barrier_async(const team& ranks = world(), Cx&& cx = {}) {
  detail::check_events<Cx, false, false>();
  return detail::make_pending<detail::no_payload>(std::forward<Cx>(cx))->start([&](detail::operation& done) {
    detail::start_collective(ranks.upcxx_core(),
                             {detail::collective::barrier, 0, nullptr, nullptr, 0, 1, nullptr, nullptr}, &done);
  });
}

template <class T, class Cx = detail::default_cx>
auto broadcast(T value, intrank_t root, const team& ranks = world(), Cx&& cx = {}) {
  detail::check_element<T>();
  detail::check_events<Cx, false, false>();
  return detail::make_pending<detail::value_payload<T>, T>(std::forward<Cx>(cx))->start([&](auto& done) {
    void* const kept = std::memcpy(done.value.address(), detail::raw_address(value), sizeof(T));
    detail::start_collective(ranks.upcxx_core(),
                             {detail::collective::broadcast, root, kept, kept, 1, sizeof(T), nullptr, nullptr}, &done);
  });
}

template <class T, class Cx = detail::default_cx>
auto broadcast(T* buffer, std::size_t count, intrank_t root, const team& ranks = world(), Cx&& cx = {}) {
  detail::check_element<T>();
  detail::check_events<Cx, false, false>();
  return detail::make_pending<detail::no_payload>(std::forward<Cx>(cx))->start([&](detail::operation& done) {
    detail::start_collective(ranks.upcxx_core(),
                             {detail::collective::broadcast, root, buffer, const_cast<std::remove_const_t<T>*>(buffer),
                              count, sizeof(T), nullptr, nullptr},
                             &done);
  });
}

template <class T, class Op, class Cx = detail::default_cx>
auto reduce_one(T value, Op&& op, intrank_t root, const team& ranks = world(), Cx&& cx = {}) {
  return detail::reduce_value(detail::collective::reduce_one, value, std::forward<Op>(op), root, ranks,
                              std::forward<Cx>(cx));
}

template <class T, class Op, class Cx = detail::default_cx>
auto reduce_all(T value, Op&& op, const team& ranks = world(), Cx&& cx = {}) {
  return detail::reduce_value(detail::collective::reduce_all, value, std::forward<Op>(op), 0, ranks,
                              std::forward<Cx>(cx));
}

template <class T, class Op, class Cx = detail::default_cx>
auto reduce_one(const T* src, detail::as_given<T>* dst, std::size_t count, Op&& op, intrank_t root,
                const team& ranks = world(), Cx&& cx = {}) {
  return detail::reduce_array(detail::collective::reduce_one, src, dst, count, std::forward<Op>(op), root, ranks,
                              std::forward<Cx>(cx));
}

template <class T, class Op, class Cx = detail::default_cx>
auto reduce_all(const T* src, T* dst, std::size_t count, Op&& op, const team& ranks = world(), Cx&& cx = {}) {
  return detail::reduce_array(detail::collective::reduce_all, src, dst, count, std::forward<Op>(op), 0, ranks,
                              std::forward<Cx>(cx));
}

}  // namespace upcxx
