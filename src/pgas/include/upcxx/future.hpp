// Futures and promises.
#pragma once

#include "detail/shared_state.hpp"
#include "diagnostic.hpp"

namespace upcxx {

template <class... T>
class future;

namespace detail {

template <class T>
using bare = std::remove_cv_t<std::remove_reference_t<T>>;
template <class T>
using reference_to = std::conditional_t<std::is_reference_v<T>, T, const T&>;

// The future that stands for a function's result.
template <class Result, class = bare<Result>>
struct future_for_result {
  static constexpr bool is_future = false;
  using type = future<std::conditional_t<std::is_rvalue_reference_v<Result>, bare<Result>, Result>>;
};
template <class Result>
struct future_for_result<Result, void> {
  static constexpr bool is_future = false;
  using type = future<>;
};
template <class Result, class... T>
struct future_for_result<Result, future<T...>> {
  static constexpr bool is_future = true;
  using type = future<T...>;
};
template <class Result>
using future_for = typename future_for_result<Result>::type;
template <class T>
inline constexpr bool is_future = future_for_result<T>::is_future;

// What `result<I>` gives: one of the values, all of them or none, as the types U.
template <int I, class... U, class References>
decltype(auto) select([[maybe_unused]] References&& references) {
  constexpr std::size_t index = I == -1 ? 0 : static_cast<std::size_t>(I);
  if constexpr (I == -1 && sizeof...(U) > 1)
    return std::make_from_tuple<std::tuple<U...>>(std::forward<References>(references));
  else if constexpr (index < sizeof...(U))
    return static_cast<std::remove_const_t<std::tuple_element_t<index, std::tuple<U...>>>>(
        std::get<index>(std::forward<References>(references)));
}

// Calls the function, and gives its result as a future.
template <class Function, class Arguments>
auto apply_as_future(Function&& function, Arguments&& arguments) {
  const auto call = [&]() -> decltype(auto) {
    return std::apply(std::forward<Function>(function), std::forward<Arguments>(arguments));
  };
  using result = decltype(call());
  using future_type = future_for<result>;
  if constexpr (is_future<result>)
    return future_type(call());
  else if constexpr (std::is_void_v<result>)
    return call(), future_type(future_type::upcxx_state::ready());
  else
    return future_type(future_type::upcxx_state::ready(call()));
}

}  // namespace detail

template <class... T>
class future {
  static_assert(!(std::is_void_v<T> || ...), "a future of nothing is future<>, not future<void>");

 public:
  using upcxx_state = detail::state_ptr<T...>;

  future() = default;
  explicit future(upcxx_state state) : state_(std::move(state)) {}

  bool is_ready() const { return state_.is_ready(); }
  bool ready() const { return is_ready(); }

  template <int I = -1>
  decltype(auto) result() const& {
    return detail::select<I, T...>(upcxx_references());
  }
  template <int I = -1>
  decltype(auto) result() && {
    return take([](auto&& values) -> decltype(auto) {
      return detail::select<I, T...>(std::forward<decltype(values)>(values));
    });
  }
  std::tuple<T...> result_tuple() const& { return std::make_from_tuple<std::tuple<T...>>(upcxx_references()); }
  std::tuple<T...> result_tuple() && {
    return take(
        [](auto&& values) { return std::make_from_tuple<std::tuple<T...>>(std::forward<decltype(values)>(values)); });
  }
  template <int I = -1>
  decltype(auto) result_reference() const {
    return detail::select<I, detail::reference_to<T>...>(upcxx_references());
  }

  template <int I = -1>
  decltype(auto) wait() const& {
    return await(), result<I>();
  }
  template <int I = -1>
  decltype(auto) wait() && {
    return await(), std::move(*this).template result<I>();
  }
  std::tuple<T...> wait_tuple() const& { return await(), result_tuple(); }
  std::tuple<T...> wait_tuple() && { return await(), std::move(*this).result_tuple(); }
  template <int I = -1>
  decltype(auto) wait_reference() const {
    return await(), result_reference<I>();
  }

  template <class Function>
  auto then(Function&& given) const
      -> detail::future_for<std::invoke_result_t<std::decay_t<Function>, detail::reference_to<T>...>> {
    using function_type = std::decay_t<Function>;
    using next_type = detail::future_for<std::invoke_result_t<function_type, detail::reference_to<T>...>>;
    if (is_ready()) {
      // The function may assign to this very future.
      const future self = *this;
      return detail::apply_as_future(function_type(std::forward<Function>(given)), self.upcxx_references());
    }
    typename next_type::upcxx_state next(1);
    upcxx_await(
        [function = function_type(std::forward<Function>(given)), self = *this, next](detail::cascade& due) mutable {
          detail::apply_as_future(std::move(function), self.upcxx_references()).upcxx_forward(std::move(next), due);
        });
    return next_type(std::move(next));
  }

  // The rest is for the library.

  const upcxx_state& upcxx_shared() const { return state_; }

  std::tuple<detail::reference_to<T>...> upcxx_references() const { return values_as<detail::reference_to<T>...>(); }

  // The future is not ready. `function` takes the cascade.
  template <class Function>
  void upcxx_await(Function&& function) const {
    if (state_.has_state())
      state_->add_waiter(detail::make_closure<detail::callback>(std::forward<Function>(function)));
  }

  // Gives `next` this future's values, when it has them.
  void upcxx_forward(upcxx_state next, detail::cascade& due) const {
    if (!is_ready())
      return upcxx_await([self = *this, next = std::move(next)](detail::cascade& later) mutable {
        self.upcxx_forward(std::move(next), later);
      });
    if constexpr (sizeof...(T) > 0) next->borrow(*state_);
    due.fulfil(*next);
  }

 private:
  void await() const {
    detail::expect(!UPCXX_ASSERT_ENABLED || !in_progress(),
                   "future::wait was called inside a callback, where no progress is made: use future::then");
    while (!is_ready()) detail::wait_for_work();
  }

  template <class... U>
  std::tuple<U...> values_as() const {
    detail::expect(is_ready(), "the result of a future was asked for before it was ready");
    if constexpr (sizeof...(T) == 0)
      return {};
    else
      return std::apply([](auto&... values) { return std::tuple<U...>(static_cast<U>(values)...); }, state_->values());
  }

  // Values that nobody else can see are moved out.
  template <class Use>
  decltype(auto) take(Use use) {
    if constexpr ((std::is_trivially_copyable_v<T> && ...) && (std::is_copy_constructible_v<T> && ...))
      return use(upcxx_references());
    else if constexpr (!(std::is_copy_constructible_v<T> && ...))
      return use(values_as<T&&...>());
    else
      return is_ready() && state_->has_one_reader() ? use(values_as<T&&...>()) : use(upcxx_references());
  }

  upcxx_state state_;
};

template <class... T>
class promise {
 public:
  promise(std::intptr_t dependency_count = 1) : state_(dependency_count) {
    detail::expect(dependency_count >= 1, "a promise must start with at least one dependency");
  }

  void require_anonymous(std::intptr_t count) const {
    detail::expect(state_->unmet > 0, "a dependency was added to a promise that is already fulfilled");
    detail::expect(count >= 0, "promise::require_anonymous was given a negative count");
    state_->unmet += count;
  }
  void fulfill_anonymous(std::intptr_t count) const {
    detail::expect(count >= 0 && count <= state_->unmet && state_->unmet > 0,
                   "a promise was fulfilled more often than it has dependencies");
    detail::expect(sizeof...(T) == 0 || count < state_->unmet || state_->has_values(),
                   "a promise's last dependency was fulfilled before its result");
    detail::fulfil(*state_, count);
  }
  template <class... U>
  void fulfill_result(U&&... results) const {
    detail::expect(!state_->has_values(), "a promise was given its result twice");
    state_->emplace(std::forward<U>(results)...);
    fulfill_anonymous(1);
  }

  future<T...> get_future() const { return future<T...>(state_); }
  future<T...> finalize() const {
    future<T...> result = get_future();
    fulfill_anonymous(1);
    return result;
  }

 private:
  detail::state_ptr<T...> state_;
};

template <class... T>
future<T...> make_future(T... results) {
  return future<T...>(detail::state_ptr<T...>::ready(static_cast<T&&>(results)...));
}

template <class T>
auto to_future(T future_or_value) {
  if constexpr (detail::is_future<T>)
    return detail::future_for<T>(static_cast<T&&>(future_or_value));
  else
    return future<T>(detail::state_ptr<T>::ready(static_cast<T&&>(future_or_value)));
}

namespace detail {

template <class... Futures>
struct joined {
  using type = future<>;
};
template <class... T>
struct joined<future<T...>> {
  using type = future<T...>;
};
template <class... T, class... U, class... Rest>
struct joined<future<T...>, future<U...>, Rest...> : joined<future<T..., U...>, Rest...> {};

template <class Part>
bool is_present([[maybe_unused]] const Part& part) {
  if constexpr (is_future<Part>)
    return part.is_ready();
  else
    return true;
}

template <class Part>
auto references_of(Part&& part) {
  if constexpr (is_future<Part>)
    return part.upcxx_references();
  else
    return std::forward_as_tuple(std::forward<Part>(part));
}

// Waits for one part after another.
template <class Result, class... Parts>
struct conjunction : callback {
  template <class... Given>
  explicit conjunction(typename Result::upcxx_state result, Given&&... given)
      : callback{nullptr, &advance}, result(std::move(result)), parts(std::forward<Given>(given)...) {}

  template <class Part>
  bool awaits([[maybe_unused]] const Part& part) {
    if constexpr (is_future<Part>)
      if (!part.is_ready() && part.upcxx_shared().has_state()) part.upcxx_shared()->add_waiter(this);
    return !is_present(part);
  }
  bool awaits_any() {
    return std::apply([this](const auto&... part) { return (this->awaits(part) || ...); }, parts);
  }

  static void advance(callback* node, cascade& due) noexcept {
    auto* const self = static_cast<conjunction*>(node);
    if (self->awaits_any()) return;
    std::apply(
        [&](auto&&... values) { self->result->emplace(std::forward<decltype(values)>(values)...); },
        std::apply([](auto&... part) { return std::tuple_cat(references_of(std::move(part))...); }, self->parts));
    due.fulfil(*self->result);
    unmake(self);
  }

  typename Result::upcxx_state result;
  std::tuple<Parts...> parts;
};

}  // namespace detail

template <class... Parts>
auto when_all(Parts&&... parts) -> typename detail::joined<detail::future_for<std::decay_t<Parts>>...>::type {
  using result = typename detail::joined<detail::future_for<std::decay_t<Parts>>...>::type;
  using state = typename result::upcxx_state;
  if constexpr (sizeof...(Parts) == 1) {
    return to_future(std::forward<Parts>(parts)...);
  } else {
    if ((detail::is_present(parts) && ...))
      return std::apply(
          [](auto&&... values) { return result(state::ready(std::forward<decltype(values)>(values)...)); },
          std::tuple_cat(detail::references_of(std::forward<Parts>(parts))...));
    state all(1);
    detail::make<detail::conjunction<result, std::decay_t<Parts>...>>(all, std::forward<Parts>(parts)...)->awaits_any();
    return result(std::move(all));
  }
}

}  // namespace upcxx
