// Copies and atomic updates that are more than a load or a store. They complete whether or not the target attends.
#pragma once

#include "pgas/heap.hpp"
#include "pgas/mailbox.hpp"
#include "remote/requester.hpp"

struct upcxx::detail::letter {
  int peer;
  weft::pgas::Bytes bytes;
  std::unique_ptr<letter> next;
};

namespace weft::pgas {

// One side of a copy. Its addresses mean what those of `owner` do.
struct Side {
  upcxx::detail::place owner;
  remote::Place place;
  datatype::LayoutPtr layout;  // the one that `place` uses, if any
};

struct Copy {
  Side from, to;
};

// Fails for a null pointer, and for one that no rank can have made.
void check_place(upcxx::detail::place where);
[[noreturn]] void fail_outside_heap(int rank);

// Safe for threads.
class Transfers {
 public:
  Transfers(remote::Service& service, Heap& heap, Mailbox& mailbox);

  // Lets other ranks reach this one's heap and devices. It starts a thread, so it waits until they need that.
  void start_serving(bool has_far_origins);
  bool is_in_use() const {
    return is_serving_.load(std::memory_order_relaxed) || underway_.load(std::memory_order_relaxed) > 0;
  }
  bool holds_letters() const { return with_letters_ > 0; }

  // The operation completes when all the copies have.
  void start(const upcxx::detail::transfer& how, std::span<const Copy> copies);
  void start(upcxx::detail::operation* done, upcxx::detail::place target, const remote::Accumulate& accumulate,
             const datatype::Buffer& operand, const datatype::Buffer& before, std::optional<transport::Atomic> by_card);

  remote::Exposure device_exposure{device_control_, true};

 private:
  class Underway;

  std::optional<datatype::Buffer> at_hand(const Side& side) const;
  remote::Requester& requester_for(upcxx::detail::place owner) { return owner.device == 0 ? to_heaps_ : to_devices_; }
  remote::Owner prepare(upcxx::detail::place target, const datatype::Buffer& here);
  void launch(std::unique_ptr<Underway> transfer);

  remote::Service& service_;
  Heap& heap_;
  Mailbox& mailbox_;
  remote::Control device_control_;
  remote::Requester to_heaps_, to_devices_;
  std::atomic<bool> is_serving_ = false;
  std::atomic<int> underway_ = 0, with_letters_ = 0;
};

}  // namespace weft::pgas
