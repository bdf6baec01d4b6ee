// Teams, and the names by which ranks refer to teams and distributed objects.
#pragma once

#include <functional>

#include "future.hpp"

namespace upcxx {

class team;
team& world() noexcept;
team& local_team() noexcept;

enum class entry_barrier { none, internal, user };

inline intrank_t rank_n() {
  detail::expect(detail::job.rank_n > 0, "upcxx::rank_n was called before upcxx::init");
  return detail::job.rank_n;
}
inline intrank_t rank_me() {
  detail::expect(detail::job.rank_n > 0, "upcxx::rank_me was called before upcxx::init");
  return detail::job.rank_me;
}
inline bool local_team_contains(intrank_t world_index) {
  return static_cast<std::uint32_t>(world_index + 1) - detail::job.first_local_owner < detail::job.local_owners;
}
inline std::pair<intrank_t, intrank_t> local_team_position() {
  std::pair<intrank_t, intrank_t> position;
  detail::find_local_team(&position.first, &position.second);
  return position;
}

namespace detail {

// What team_id and dist_id share. `Id` derives from it.
template <class Id, class Object>
struct universal_name {  // NOLINT(bugprone-crtp-constructor-accessibility): ids are aggregates
  Object& here() const {
    void* const object = find_name(upcxx_name);
    if (!object) fatal("here() was called on the id of a team or dist_object that does not exist on this rank");
    return *static_cast<Object*>(object);
  }

  future<Object&> when_here() const {
    if (find_name(upcxx_name)) return upcxx::make_future<Object&>(here());
    const promise<Object&> arrival;
    await_name(upcxx_name, make_closure<task>([arrival, self = *this] { arrival.fulfill_result(self.here()); }));
    return arrival.get_future();
  }

  friend bool operator==(Id a, Id b) { return a.order() == b.order(); }
  friend bool operator!=(Id a, Id b) { return a.order() != b.order(); }
  friend bool operator<(Id a, Id b) { return a.order() < b.order(); }
  friend bool operator<=(Id a, Id b) { return a.order() <= b.order(); }
  friend bool operator>(Id a, Id b) { return a.order() > b.order(); }
  friend bool operator>=(Id a, Id b) { return a.order() >= b.order(); }
  friend std::ostream& operator<<(std::ostream& stream, Id id) {
    return stream << (text() << std::hex << id.upcxx_name.team << '.' << id.upcxx_name.serial).str();
  }

  name upcxx_name{};

 private:
  std::pair<std::uint64_t, std::uint64_t> order() const { return {upcxx_name.team, upcxx_name.serial}; }
};

struct name_hash {
  template <class Id>
  std::size_t operator()(Id id) const noexcept {
    return id.upcxx_name.team + 0x9e3779b97f4a7c15 * id.upcxx_name.serial;
  }
};

// Whether an RPC sends a reference to the type as its id.
template <class T>
inline constexpr bool is_sent_by_name = std::is_same_v<T, team>;

}  // namespace detail

struct team_id : detail::universal_name<team_id, team> {};

class team final {
 public:
  static constexpr intrank_t color_none = -0xbad;

  team() = default;
  explicit team(detail::team_view made) : view_(made) { bind(); }
  team(team&& other) noexcept : team(std::exchange(other.view_, {})) {}
  team& operator=(team&& other) noexcept {
    detail::expect(!is_active() || this == &other, "a team was assigned to before its destroy was called");
    view_ = std::exchange(other.view_, {});
    bind();
    return *this;
  }
  ~team() {
    detail::expect(!is_active() || !initialized(), "a team went out of scope before its destroy was called");
    if (is_active()) detail::bind_name(id().upcxx_name, nullptr);
  }

  bool is_active() const { return view_.core != nullptr; }
  intrank_t rank_n() const { return view_.rank_n; }
  intrank_t rank_me() const { return view_.rank_me; }
  team_id id() const { return {{{view_.id, 0}}}; }

  intrank_t operator[](intrank_t peer_index) const { return detail::to_world_rank(view_.core, peer_index); }
  intrank_t from_world(intrank_t world_index, intrank_t otherwise) const {
    return detail::from_world_rank(view_.core, world_index, otherwise);
  }
  intrank_t from_world(intrank_t world_index) const {
    const intrank_t rank = from_world(world_index, -1);
    detail::expect(rank >= 0, "team::from_world was given a rank that is not in the team");
    return rank;
  }

  team split(intrank_t color, intrank_t key) const {
    detail::expect(color >= 0 || color == color_none, "team::split was given a negative colour other than color_none");
    return team(detail::split_team(view_.core, color, key));
  }
  // The ranks are this team's. Each caller lists its own new team, or none.
  template <class Iterator>
  team create(Iterator first, Iterator last) const {
    if (first == last) return split(color_none, 0);
    const auto color = static_cast<intrank_t>(*first);
    intrank_t key = 0;
    for (; first != last && static_cast<intrank_t>(*first) != rank_me(); ++first) ++key;
    detail::expect(first != last, "team::create was given a list without the calling rank");
    return split(color, key);
  }
  template <class Container>
  team create(const Container& ranks) const {
    return create(std::begin(ranks), std::end(ranks));
  }

  void destroy(entry_barrier level = entry_barrier::user) {
    if (!is_active()) return;
    upcxx_enter(level);
    detail::bind_name(id().upcxx_name, nullptr);
    detail::free_team(std::exchange(view_, {}).core);
  }

  detail::team_core* upcxx_core() const { return view_.core; }
  void upcxx_enter(entry_barrier level) const {
    if (level != entry_barrier::none)
      detail::barrier_over(view_.core, level == entry_barrier::user ? progress_level::user : progress_level::internal);
  }

 private:
  void bind() {
    if (is_active()) detail::bind_name(id().upcxx_name, this);
  }

  detail::team_view view_{};
};

}  // namespace upcxx

template <>
struct std::hash<upcxx::team_id> : upcxx::detail::name_hash {};
