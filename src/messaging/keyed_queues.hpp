// A first-in, first-out queue for each envelope, in one hash table.
#pragma once

#include <vector>

#include "messaging/message.hpp"

namespace weft::messaging {

// The table grows only when a search has to walk far. So a deep queue that is taken in order stays one small list.
class KeyedQueues {
 public:
  KeyedQueues() : buckets_(64) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  void push(Link& link) {
    Bucket& bucket = bucket_of(link.key);
    link.next = nullptr;
    link.previous = bucket.last;
    (bucket.last ? bucket.last->next : bucket.first) = &link;
    bucket.last = &link;
    ++size_;
  }

  void remove(Link& link) {
    Bucket& bucket = bucket_of(link.key);
    assert((link.previous ? link.previous->next : bucket.first) == &link);
    (link.previous ? link.previous->next : bucket.first) = link.next;
    (link.next ? link.next->previous : bucket.last) = link.previous;
    if (--size_ == 0 && shift_ < least_shift_when_empty) [[unlikely]]
      shrink();
  }

  Link* oldest(Envelope key) {
    Link* link = bucket_of(key).first;
    int walked = 0;
    for (; link && !(link->key == key); link = link->next) ++walked;
    if (walked > 4 && buckets_.size() < 4 * size_) grow();
    return link;
  }

  // Links with equal keys are visited oldest first. `visit` may reuse its link.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Bucket& bucket : buckets_) {
      for (Link *link = bucket.first, *next = nullptr; link; link = next) {
        next = link->next;
        visit(*link);
      }
    }
  }

 private:
  static constexpr int least_shift_when_empty = 64 - 12;

  struct Bucket {
    Link *first = nullptr, *last = nullptr;
  };

  Bucket& bucket_of(Envelope key) {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    return buckets_[(key.context * odd + key.label) * odd >> shift_];
  }

  [[gnu::noinline]] void grow() {
    KeyedQueues larger;
    larger.buckets_.resize(buckets_.size() * 2);
    larger.shift_ = shift_ - 1;
    for_each([&](Link& link) { larger.push(link); });
    *this = std::move(larger);
  }

  [[gnu::noinline]] void shrink() { *this = KeyedQueues(); }

  std::vector<Bucket> buckets_;
  int shift_ = 64 - 6;
  std::size_t size_ = 0;
};

}  // namespace weft::messaging
