// Completion objects: how a program asks to be told of an operation's events.
//
// Each is a list of requests. When an operation starts, a request gives a listener, which is notified of the values.
#pragma once

#include "detail/remote_call.hpp"

namespace upcxx {
namespace detail {

enum class event { source, remote, operation };

template <event When>
struct request {
  static constexpr event when = When;
  static constexpr bool is_deferred = false;
  static constexpr bool is_for_initiator = false;  // whether only the initiating persona may notify it

  struct listener {
    static persona* target() { return nullptr; }
    static std::tuple<> futures() { return {}; }
    template <class... Values>
    static void notify(Values&&...) {}
  };
};

struct buffer_request : request<event::source> {
  template <class...>
  static listener listen(buffer_request) {
    return {};
  }
};

template <event When, bool IsDeferred>
struct future_request : request<When> {
  static constexpr bool is_deferred = IsDeferred, is_for_initiator = true;

  template <class... V>
  struct listener : request<When>::listener {
    std::tuple<future<V...>> futures() const { return {future<V...>(state)}; }
    template <class... Values>
    void notify(Values&&... values) {
      state->emplace(std::forward<Values>(values)...);
      fulfil(*state);
    }

    state_ptr<V...> state{1};
  };
  template <class... V>
  static listener<V...> listen(future_request) {
    return {};
  }
};

template <event When, bool IsDeferred, class... T>
struct promise_request : request<When> {
  static constexpr bool is_deferred = IsDeferred, is_for_initiator = true;

  struct listener : request<When>::listener {
    template <class... Values>
    void notify(Values&&... values) {
      if constexpr (sizeof...(Values) == 0)
        promised.fulfill_anonymous(1);
      else
        promised.fulfill_result(std::forward<Values>(values)...);
    }

    promise<T...> promised;
  };
  template <class...>
  static listener listen(promise_request given) {
    given.promised.require_anonymous(1);
    return {{}, std::move(given.promised)};
  }

  promise<T...> promised;
};

template <event When, class Function>
struct lpc_request : request<When> {
  template <class... V>
  struct listener : request<When>::listener {
    persona* target() const { return runner; }
    template <class... Values>
    void notify(Values&&... values) {
      runner->lpc_ff([call = std::move(function), kept = std::tuple<V...>(std::forward<Values>(values)...)]() mutable {
        static_cast<void>(std::apply(std::move(call), std::move(kept)));
      });
    }

    persona* runner;
    Function function;
  };
  template <class... V, class Given>
  static listener<V...> listen(Given&& given) {
    return {{}, given.runner, std::forward<Given>(given).function};
  }

  persona* runner;
  Function function;
};

// An lvalue is serialized when the operation starts, and is not copied before.
template <class T>
using bound = std::conditional_t<std::is_lvalue_reference_v<T> && !std::is_function_v<bare<T>>,
                                 std::reference_wrapper<const sent_type<T>>, std::decay_t<T>>;

template <class... Parts>
struct rpc_request : request<event::remote> {
  template <class...>
  static listener listen(const rpc_request&) {
    return {};
  }

  std::tuple<Parts...> parts;
};

template <class... Requests>
struct completions {
  template <event When>
  static constexpr int count = (0 + ... + (Requests::when == When));
  static constexpr bool buffers_source = (std::is_same_v<Requests, buffer_request> || ...);

  std::tuple<Requests...> requests;
};

template <class T>
inline constexpr bool is_completions = false;
template <class... Requests>
inline constexpr bool is_completions<completions<Requests...>> = true;

template <class Request>
completions<Request> only(Request&& one) {
  return {std::tuple<Request>(std::forward<Request>(one))};
}

template <class... Requests>
completions<Requests...> list_of(std::tuple<Requests...>&& requests) {
  return {std::move(requests)};
}

template <class A, class B, std::enable_if_t<is_completions<bare<A>> && is_completions<bare<B>>, int> = 0>
auto operator|(A&& a, B&& b) {
  return detail::list_of(std::tuple_cat(std::forward<A>(a).requests, std::forward<B>(b).requests));
}

template <event When, bool IsDeferredByDefault>
struct local_cx {
  static completions<future_request<When, IsDeferredByDefault>> as_future() { return {}; }
  static completions<future_request<When, false>> as_eager_future() { return {}; }
  static completions<future_request<When, true>> as_defer_future() { return {}; }

  template <class... T>
  static auto as_promise(promise<T...> promised) {
    return detail::only(promise_request<When, IsDeferredByDefault, T...>{{}, std::move(promised)});
  }
  template <class... T>
  static auto as_eager_promise(promise<T...> promised) {
    return detail::only(promise_request<When, false, T...>{{}, std::move(promised)});
  }
  template <class... T>
  static auto as_defer_promise(promise<T...> promised) {
    return detail::only(promise_request<When, true, T...>{{}, std::move(promised)});
  }

  template <class Function>
  static auto as_lpc(persona& target, Function&& function) {
    return detail::only(lpc_request<When, std::decay_t<Function>>{{}, &target, std::forward<Function>(function)});
  }
};

template <bool IsDeferredByDefault>
struct source_side_cx : local_cx<event::source, IsDeferredByDefault> {
  static completions<buffer_request> as_buffered() { return {}; }
  static completions<buffer_request> as_blocking() { return {}; }
};

using default_cx = completions<future_request<event::operation, UPCXX_DEFER_COMPLETION != 0>>;

}  // namespace detail

// Aliases, since the units of one program may differ in UPCXX_DEFER_COMPLETION.
using source_cx = detail::source_side_cx<UPCXX_DEFER_COMPLETION != 0>;
using operation_cx = detail::local_cx<detail::event::operation, UPCXX_DEFER_COMPLETION != 0>;

struct remote_cx {
  template <class Function, class... Args>
  static auto as_rpc(Function&& function, Args&&... args) {
    return detail::only(detail::rpc_request<detail::bound<Function>, detail::bound<Args>...>{
        {}, {std::forward<Function>(function), std::forward<Args>(args)...}});
  }
};

}  // namespace upcxx
