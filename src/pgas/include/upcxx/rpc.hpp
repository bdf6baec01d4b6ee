// Remote procedure calls.
#pragma once

#include "detail/notification.hpp"

namespace upcxx {
namespace detail {

template <class... T>
struct reply_payload {
  template <class Use>
  static void deliver(message* reply, Use use) {
    reader from(reply->bytes + sizeof(operation*));
    if constexpr ((std::size_t{0} + ... + sizeof(slot<T>)) <= 4096) {
      read_all<T...>(from, use);
    } else {
      // A result that is returned by reference may be too large for a stack.
      const auto slots = std::make_unique<std::tuple<slot<T>...>>();
      std::apply([&](auto&... each) { (each.read(from), ...), use(each.take()...); }, *slots);
    }
    free_message(reply);
  }
};

template <class Cx, class... T>
auto* await_reply(Cx&& cx, future<T...>*) {
  static_assert((is_serializable<T>::value && ...), "the result of an RPC must be Serializable");
  static_assert(!(is_view<bare<T>> || ...), "the result of an RPC cannot be a view");
  return make<pending<reply_payload<T...>, bare<Cx>, true, read_type<T>...>>(std::forward<Cx>(cx));
}

template <class T>
using if_completions = std::enable_if_t<is_completions<bare<T>>, int>;
template <class T>
using if_function = std::enable_if_t<!is_completions<bare<T>>, int>;

}  // namespace detail

template <class Function, class... Args, detail::if_function<Function> = 0>
void rpc_ff(intrank_t recipient, Function&& function, Args&&... args) {
  detail::writer call;
  detail::write_call<false>(call, function, args...);
  detail::send_call(recipient, call.finish());
}

template <class Cx, class Function, class... Args, detail::if_completions<Cx> = 0>
auto rpc_ff(intrank_t recipient, Cx&& cx, Function&& function, Args&&... args) {
  static_assert(detail::bare<Cx>::template count<detail::event::source> == std::tuple_size_v<decltype(cx.requests)>,
                "rpc_ff has only source completion");
  upcxx::rpc_ff(recipient, function, args...);
  return detail::finish_now(std::forward<Cx>(cx));
}

template <class... Rest>
auto rpc_ff(const team& ranks, intrank_t recipient, Rest&&... rest) {
  return upcxx::rpc_ff(ranks[recipient], std::forward<Rest>(rest)...);
}

template <class Cx, class Function, class... Args, detail::if_completions<Cx> = 0>
auto rpc(intrank_t recipient, Cx&& cx, Function&& function, Args&&... args) {
  detail::check_events<Cx, true, false>();
  using result = detail::remote_result<detail::sent_type<Function>, detail::sent_type<Args>...>;
  // Serialization may throw, so it comes before anything that would have to be undone.
  detail::writer call;
  detail::write_call<true>(call, function, args...);
  return detail::await_reply(std::forward<Cx>(cx), static_cast<detail::future_for<result>*>(nullptr))
      ->start([&](detail::operation& asker) {
        call.commit(detail::asker_in_call, &asker);
        detail::send_call(recipient, call.finish());
      });
}

template <class Function, class... Args, detail::if_function<Function> = 0>
auto rpc(intrank_t recipient, Function&& function, Args&&... args) {
  return upcxx::rpc(recipient, operation_cx::as_eager_future(), function, args...);
}

template <class... Rest>
auto rpc(const team& ranks, intrank_t recipient, Rest&&... rest) {
  return upcxx::rpc(ranks[recipient], std::forward<Rest>(rest)...);
}

}  // namespace upcxx
