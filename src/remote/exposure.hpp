// A rank's own part of a window, as far as it has to check accesses by itself.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "messaging/membership.hpp"
#include "remote/protocol.hpp"

namespace weft::remote {

// Safe for threads.
class Exposure {
 public:
  // Origins know the bounds of memory that is not attached piece by piece. With an arena, addresses are offsets in it.
  Exposure(Control& control, bool has_attachments, memory::Arena* arena = nullptr)
      : control(control), has_attachments_(has_attachments), arena_(arena) {}

  void attach(const void* first, std::int64_t size);
  void detach(const void* first);
  bool contains(std::uintptr_t low, std::uintptr_t high, bool are_adjacent) const;
  Place resolve(const Place& place) const { return arena_ ? place.within(*arena_) : place; }

  // A request that has no answer is refused in the answer to its origin's next flush.
  void note_refusal(int origin);
  bool take_refusal(int origin);

  // For memory whose keys are fetched on demand: the key of the range round an address. It gives the same each time.
  std::function<Key(std::uintptr_t)> find_key;
  Description description;  // of a window's part, for origins on other nodes
  Control& control;
  std::span<Control> controls;                              // the array that it is in, if the part can be locked
  std::shared_ptr<const messaging::Membership> membership;  // the same

 private:
  const bool has_attachments_;
  memory::Arena* const arena_;
  mutable std::mutex mutex_;
  std::map<std::uintptr_t, std::uintptr_t> ends_;  // of the attachments, by their starts
  std::multiset<std::uintptr_t> empty_attachments_;
  std::set<int> refused_;
};

[[noreturn]] void fail_not_attached(int rank);

}  // namespace weft::remote
