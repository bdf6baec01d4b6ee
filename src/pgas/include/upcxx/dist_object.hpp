// Distributed objects: one value on each rank of a team, under one name.
#pragma once

#include "rpc.hpp"

namespace upcxx {

template <class T>
class dist_object;

template <class T>
struct dist_id : detail::universal_name<dist_id<T>, dist_object<T>> {};

struct inactive_t {
  explicit constexpr inactive_t(int) {}
};
inline constexpr inactive_t inactive{0};

namespace detail {
template <class T>
inline constexpr bool is_sent_by_name<dist_object<T>> = true;
}

// Programs write `dist_object<map> object({})`. The constructors that must not compete for that are templates.
template <class T>
class dist_object {
 public:
  dist_object() = default;
  template <class... Args>
  dist_object(inactive_t, Args&&... args) : value_(std::in_place, std::forward<Args>(args)...) {}
  dist_object(T value, const upcxx::team& ranks = world()) : value_(std::in_place, std::move(value)) {
    activate(ranks);
  }
  template <class Team, class... Args, std::enable_if_t<std::is_same_v<detail::bare<Team>, upcxx::team>, int> = 0>
  dist_object(Team&& ranks, Args&&... args) : value_(std::in_place, std::forward<Args>(args)...) {
    activate(ranks);
  }

  dist_object(dist_object&) = delete;
  template <class U = T, std::enable_if_t<std::is_move_constructible_v<U>, int> = 0>
  dist_object(dist_object&& other) noexcept(std::is_nothrow_move_constructible_v<U>) : value_(std::move(other.value_)) {
    take_name(other);
  }
  dist_object& operator=(dist_object&& other) noexcept(std::is_nothrow_move_assignable_v<optional<T>>) {
    if (this == &other) return *this;
    bind(nullptr);
    value_ = std::move(other.value_);
    take_name(other);
    return *this;
  }
  ~dist_object() { bind(nullptr); }

  bool is_active() const { return id_ != dist_id<T>(); }
  bool has_value() const { return value_.has_value(); }
  template <class... Args>
  T& emplace(Args&&... args) {
    return value_.emplace(std::forward<Args>(args)...);
  }
  void activate(const upcxx::team& ranks = world()) {
    detail::expect(has_value() && !is_active(), "dist_object::activate needs an inactive object that has a value");
    id_.upcxx_name = detail::next_name(ranks.upcxx_core());
    bind(this);
  }

  dist_id<T> id() const { return id_; }
  upcxx::team& team() { return team_id{{{id_.upcxx_name.team, 0}}}.here(); }
  const upcxx::team& team() const { return const_cast<dist_object*>(this)->team(); }

  T* operator->() const { return std::addressof(**this); }
  T& operator*() const {
    detail::expect(has_value(), "a dist_object without a value was dereferenced");
    return *value_;
  }

  auto fetch(intrank_t rank) const {
    return upcxx::rpc(
        team(), rank, [](dist_object& there) -> const T& { return *there; }, *this);
  }

 private:
  void bind(dist_object* object) {
    if (is_active()) detail::bind_name(id_.upcxx_name, object);
  }
  void take_name(dist_object& other) {
    other.value_.reset();
    id_ = std::exchange(other.id_, {});
    bind(this);
  }

  mutable optional<T> value_;
  dist_id<T> id_;
};

}  // namespace upcxx

template <class T>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): the type is not a standard one
struct std::hash<upcxx::dist_id<T>> : upcxx::detail::name_hash {};
