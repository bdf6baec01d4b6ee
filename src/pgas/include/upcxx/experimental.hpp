// What is outside the specification but in common use. Before 2021 these names were in `upcxx` itself.
#pragma once

#include <strings.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "collectives.hpp"
#include "dist_object.hpp"

namespace upcxx {

inline char* getenv_console(const char* variable) { return std::getenv(variable); }
inline long release_version() { return UPCXX_VERSION; }
inline long spec_version() { return UPCXX_SPEC_VERSION; }

namespace detail {

// Each rank of a binomial tree passes the value on to those below it.
template <class T, class Sent>
void spread(dist_object<promise<T>>& arrival, intrank_t root, const Sent& value) {
  const team& ranks = arrival.team();
  const intrank_t size = ranks.rank_n(), place = (ranks.rank_me() - root + size) % size;
  for (intrank_t step = 1; step < size - place && place % (2 * step) == 0; step *= 2)
    upcxx::rpc_ff(
        ranks, (root + place + step) % size,
        [root](dist_object<promise<T>>& there, T&& arrived) {
          detail::spread(there, root, arrived);
          promise<T>(*there).fulfill_result(std::move(arrived));
        },
        arrival, value);
}

// Serves a completion object with a future's value.
template <class T, class Cx>
auto complete_with(const future<T>& source, Cx&& cx) {
  struct payload {
    explicit payload(future<T> given) : source(std::move(given)) {}
    void deliver(message*, const std::function<void(T&)>& use) {
      T value = std::move(source).result();
      use(value);
    }
    future<T> source;
  };
  return detail::make_pending<payload, T>(std::forward<Cx>(cx), source)->start([&](operation& done) {
    source.then([&done](const T&) { enqueue(*done.home, &done); });
  });
}

template <class T, class Op>
future<T> reduce_by_rpc(T value, Op op, intrank_t root, const team& ranks) {
  struct partial {
    T sum;
    Op op;
    promise<> children;
  };
  const auto own = std::make_shared<dist_object<partial>>(inactive, partial{std::move(value), std::move(op), {}});
  const intrank_t size = ranks.rank_n(), place = (ranks.rank_me() - root + size) % size;
  for (intrank_t step = 1; step < size - place && place % (2 * step) == 0; step *= 2)
    (*own)->children.require_anonymous(1);
  own->activate(ranks);
  return (*own)->children.finalize().then([own, size, place, root]() -> T {
    if (place != 0)
      upcxx::rpc_ff(
          own->team(), (root + (place & (place - 1))) % size,
          [](dist_object<partial>& parent, T&& part) {
            parent->sum = parent->op(std::move(parent->sum), std::move(part));
            promise<>(parent->children).fulfill_anonymous(1);
          },
          *own, (*own)->sum);
    return std::move((*own)->sum);
  });
}

// `source` matters only on the root.
template <class T>
future<T> broadcast_by_rpc(const future<T>& source, intrank_t root, const team& ranks) {
  const auto arrival = std::make_shared<dist_object<promise<T>>>(ranks);
  if (ranks.rank_me() != root) return (*arrival)->get_future().then([arrival](const T& value) { return value; });
  return source.then([arrival, root](const T& value) { return detail::spread(*arrival, root, value), value; });
}

}  // namespace detail

namespace experimental {

// Writes its text as whole lines, which other ranks' lines do not break into.
class say {
 public:
  explicit say(std::ostream& output, const char* prefix = "[%d] ") : output_(output), prefix_(prefix ? prefix : "") {
    if (const std::size_t at = prefix_.find("%d"); at != std::string::npos)
      prefix_.replace(at, 2, initialized() ? std::to_string(rank_me()) : "?");
  }
  explicit say(const char* prefix = "[%d] ") : say(std::cout, prefix) {}
  ~say() {
    std::istringstream lines(text_.str());
    std::string all;
    for (std::string line; std::getline(lines, line);) all.append(prefix_).append(line).append("\n");
    output_ << all << std::flush;
  }

  template <class T>
  say& operator<<(const T& value) {
    return text_ << value, *this;
  }
  say& operator<<(std::ostream& (*manipulator)(std::ostream&)) { return text_ << manipulator, *this; }

 private:
  std::ostream& output_;
  std::string prefix_;
  detail::text text_;
};

template <class T>
T os_env(const std::string& variable, const T& otherwise) {
  const char* const value = getenv_console(variable.c_str());
  if (!value || !*value) return otherwise;
  if constexpr (std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool>) {
    return std::strchr("1yYtT", *value) || strcasecmp(value, "on") == 0;
  } else {
    T parsed{};
    if (!(std::istringstream(value) >> parsed))
      detail::fatal(("upcxx::os_env: cannot read " + variable + "=" + value).c_str());
    return parsed;
  }
}

template <class T>
T os_env(const std::string& variable) {
  if (!getenv_console(variable.c_str())) detail::fatal(("upcxx::os_env: " + variable + " is not set").c_str());
  return experimental::os_env<T>(variable, T());
}

inline constexpr auto op_add = op_fast_add;
inline constexpr auto op_mul = op_fast_mul;
inline constexpr auto op_min = op_fast_min;
inline constexpr auto op_max = op_fast_max;
inline constexpr auto op_bit_and = op_fast_bit_and;
inline constexpr auto op_bit_or = op_fast_bit_or;
inline constexpr auto op_bit_xor = op_fast_bit_xor;

template <class T, class Cx = detail::default_cx>
auto broadcast_nontrivial(T value, intrank_t root, const team& ranks = world(), Cx&& cx = {}) {
  return detail::complete_with(detail::broadcast_by_rpc(upcxx::make_future(std::move(value)), root, ranks),
                               std::forward<Cx>(cx));
}

template <class T, class Op, class Cx = detail::default_cx>
auto reduce_one_nontrivial(T value, Op op, intrank_t root, const team& ranks = world(), Cx&& cx = {}) {
  return detail::complete_with(detail::reduce_by_rpc(std::move(value), std::move(op), root, ranks),
                               std::forward<Cx>(cx));
}

template <class T, class Op, class Cx = detail::default_cx>
auto reduce_all_nontrivial(T value, Op op, const team& ranks = world(), Cx&& cx = {}) {
  const future<T> sum = detail::reduce_by_rpc(std::move(value), std::move(op), 0, ranks);
  return detail::complete_with(detail::broadcast_by_rpc(sum, 0, ranks), std::forward<Cx>(cx));
}

}  // namespace experimental

using namespace experimental;

}  // namespace upcxx
