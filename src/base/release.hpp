// Releasing long chains of objects that own one another.
#pragma once

#include <memory>
#include <vector>

namespace weft {

// For destructors. The outermost call releases all descendants in a loop: recursion would overflow the stack.
inline void release_without_recursion(std::shared_ptr<const void> object) {
  using Objects = std::vector<std::shared_ptr<const void>>;
  static thread_local Objects* outermost = nullptr;
  if (outermost) return outermost->push_back(std::move(object));
  Objects orphans;
  outermost = &orphans;
  object.reset();
  while (!orphans.empty()) {
    const auto orphan = std::move(orphans.back());
    orphans.pop_back();
  }
  outermost = nullptr;
}

}  // namespace weft
