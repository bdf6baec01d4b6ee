// This rank's teams and distributed objects, by their names. Objects with static storage use it after upcxx::finalize.
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/lock.hpp"
#include "pgas/sparse.hpp"
#include "upcxx/detail/library.hpp"

namespace upcxx::detail {

static bool operator==(name a, name b) { return a.team == b.team && a.serial == b.serial; }

namespace {

struct Names {
  struct Hash {
    std::size_t operator()(name key) const { return key.team + key.serial; }
  };
  struct Entry {
    void* object = nullptr;
    std::vector<task*> waiters;
  };

  weft::Lock lock{true};
  std::unordered_map<name, Entry, Hash> entries;
};

Names& names() {
  static Names& immortal = *new Names;
  return immortal;
}

}  // namespace

void bind_name(name key, void* object) noexcept {
  std::vector<task*> waiters;
  {
    const std::lock_guard lock(names().lock);
    if (!object) {
      names().entries.erase(key);
      return weft::pgas::shrink_if_sparse(names().entries);
    }
    waiters = std::exchange(names().entries[key], {object}).waiters;
  }
  for (task* waiter : waiters) waiter->run(waiter);
}

void* find_name(name key) noexcept {
  const std::lock_guard lock(names().lock);
  const auto found = names().entries.find(key);
  return found == names().entries.end() ? nullptr : found->second.object;
}

void await_name(name key, task* waiter) noexcept {
  if (key.team == 0) fatal("when_here() was called on an id that names nothing");
  const std::lock_guard lock(names().lock);
  names().entries[key].waiters.push_back(waiter);
}

}  // namespace upcxx::detail
