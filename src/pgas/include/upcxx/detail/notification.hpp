// The two ways in which an operation serves a completion object: it has finished already, or it finishes later.
#pragma once

#include "../completion.hpp"

namespace upcxx::detail {

// What a communication call returns: nothing, one future, or a tuple of them.
template <class... Futures>
auto returned([[maybe_unused]] std::tuple<Futures...>&& futures) {
  if constexpr (sizeof...(Futures) == 1)
    return std::get<0>(std::move(futures));
  else if constexpr (sizeof...(Futures) > 1)
    return std::move(futures);
}

template <class Cx, bool HasSource, bool HasRemote>
constexpr void check_events() {
  using list = bare<Cx>;
  static_assert(is_completions<list>, "the last argument must be a completion object");
  static_assert(HasSource || list::template count<event::source> == 0, "this operation has no source completion");
  static_assert(HasRemote || list::template count<event::remote> == 0, "this operation has no remote completion");
  static_assert(list::template count<event::operation> + list::template count<event::remote> > 0,
                "ask for operation or remote completion, or nothing will tell that the operation is over");
}

// Values are moved to their only listener, and copied to several.
template <class Cx, class Value>
std::conditional_t<(bare<Cx>::template count<event::operation> > 1), const Value&, Value&&> hand_over(Value& value) {
  return std::move(value);
}

template <class Request, class... Values>
[[gnu::always_inline]] inline auto notify_now([[maybe_unused]] Request&& given, [[maybe_unused]] Values&&... values) {
  using type = bare<Request>;
  if constexpr (type::when != event::operation && sizeof...(Values) > 0) {
    return detail::notify_now(std::forward<Request>(given));
  } else if constexpr (std::is_same_v<type, future_request<type::when, false>>) {
    return std::tuple(future<bare<Values>...>(state_ptr<bare<Values>...>::ready(std::forward<Values>(values)...)));
  } else if constexpr (type::is_for_initiator && !type::is_deferred && sizeof...(Values) == 0) {
    return std::tuple();
  } else {
    auto listener = type::template listen<bare<Values>...>(std::forward<Request>(given));
    auto futures = listener.futures();
    if constexpr (type::is_deferred)
      current_persona().lpc_ff([later = std::move(listener), kept = std::tuple<bare<Values>...>(values...)]() mutable {
        std::apply([&](auto&... each) { later.notify(std::move(each)...); }, kept);
      });
    else
      listener.notify(std::forward<Values>(values)...);
    return futures;
  }
}

template <class Cx, std::size_t... I, class... Values>
[[gnu::always_inline]] inline auto finish_each(Cx&& cx, std::index_sequence<I...>, Values&... values) {
  // NOLINTBEGIN(bugprone-use-after-move): each takes another request
  return detail::returned(std::tuple_cat(
      detail::notify_now(std::get<I>(std::forward<Cx>(cx).requests), detail::hand_over<Cx>(values)...)...));
  // NOLINTEND(bugprone-use-after-move)
}

// For an operation that is over. Remote completion is apart from this.
template <class Cx, class... Values>
[[gnu::always_inline]] inline auto finish_now(Cx&& cx, Values&... values) {
  return detail::finish_each(std::forward<Cx>(cx), std::make_index_sequence<std::tuple_size_v<decltype(cx.requests)>>(),
                             values...);
}

// Serializes each RPC of remote completion, and passes it to `use`.
template <class Cx, class Use>
void for_each_call(const Cx& cx, [[maybe_unused]] Use use) {
  if constexpr (Cx::template count < event::remote >> 0) {
    const auto visit = [&](const auto& each) {
      if constexpr (bare<decltype(each)>::when == event::remote) {
        writer call;
        std::apply([&](const auto&... parts) { detail::write_call<false>(call, parts...); }, each.parts);
        use(call.finish());
      }
    };
    std::apply([&](const auto&... requests) { (visit(requests), ...); }, cx.requests);
  }
}

template <class Futures>
struct notified : request<event::source>::listener {
  Futures futures() { return std::move(kept); }  // NOLINT(bugprone-derived-method-shadowing-base-method)

  Futures kept;
};

// A payload is what an operation keeps until it is over. `deliver` passes the resulting values on.
struct no_payload {
  template <class Use>
  static void deliver(message*, Use use) {
    use();
  }
};

template <class T>
struct value_payload {
  template <class Use>
  void deliver(message*, Use use) {
    use(value.get());
  }

  slot<T> value;
};

template <class Payload, class Cx, bool IsSourceDone, class... V>
class pending;

// An operation that the library finishes. V are the types of its values.
template <class Payload, class... Requests, bool IsSourceDone, class... V>
class pending<Payload, completions<Requests...>, IsSourceDone, V...> : public operation, public Payload {
  template <class Request>
  static auto listen(Request&& given) {
    using type = bare<Request>;
    if constexpr (type::when == event::operation)
      return type::template listen<V...>(std::forward<Request>(given));
    else if constexpr (IsSourceDone)
      return notified<decltype(detail::notify_now(std::declval<Request>()))>{
          {}, detail::notify_now(std::forward<Request>(given))};
    else
      return type::template listen<>(std::forward<Request>(given));
  }
  using listeners = std::tuple<decltype(listen(std::declval<Requests>()))...>;

 public:
  template <class Cx, class... Args>
  explicit pending(Cx&& cx, Args&&... args)
      : operation{{nullptr, &complete}, nullptr, nullptr},
        Payload(std::forward<Args>(args)...),
        listeners_(std::apply([](auto&&... each) { return listeners(listen(std::forward<decltype(each)>(each))...); },
                              std::forward<Cx>(cx).requests)) {
    // A thread that has asked only for LPCs need not make progress again.
    if constexpr (!(Requests::is_for_initiator || ...))
      std::apply([this](const auto&... each) { static_cast<void>(((home = each.target()) || ...)); }, listeners_);
    if (!home) home = (Requests::is_for_initiator || ...) ? &current_persona() : &master_persona();
  }

  // `begin` hands the operation to the library, after which another thread may free it.
  template <class Begin>
  auto start(Begin begin) {
    auto futures = std::apply([](auto&... each) { return std::tuple_cat(each.futures()...); }, listeners_);
    begin(*this);
    return detail::returned(std::move(futures));
  }

 private:
  static void complete(task* node) noexcept {
    auto* const self = static_cast<pending*>(node);
    self->deliver(self->reply, [self](auto&&... values) {
      std::apply([&](auto&... each) { (notify<Requests>(each, values...), ...); }, self->listeners_);
    });
    unmake(self);
  }

  template <class Request, class Listener, class... Values>
  static void notify(Listener& listener, [[maybe_unused]] Values&... values) {
    if constexpr (Request::when == event::operation)
      listener.notify(detail::hand_over<completions<Requests...>>(values)...);
    else
      listener.notify();
  }

  listeners listeners_;
};

template <class Payload, class... V, class Cx, class... Args>
auto* make_pending(Cx&& cx, Args&&... args) {
  return make<pending<Payload, bare<Cx>, false, V...>>(std::forward<Cx>(cx), std::forward<Args>(args)...);
}

}  // namespace upcxx::detail
