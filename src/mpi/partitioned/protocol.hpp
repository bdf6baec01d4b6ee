// Partitioned communication, as ordinary messages in contexts that no other receive can match.
//
// MPI_Psend_init sends an Announcement, and MPI_Precv_init posts a receive for one, so the two are paired in the order
// of those calls. The data then travels in a context that belongs to this pair alone, and needs no reply. A message is
// either one Run of partitions, which its envelope names, or a bundle: a list of short runs, and then their bytes.
// Messages keep their order, so a round ends once as many partitions have come as the sender has.
#pragma once

#include "mpi/datatypes/datatype.hpp"
#include "mpi/messages/addressing.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi::partitioned {

struct Announcement {
  std::uint64_t context;
  Count partitions, partition_size;
};

// Neighbouring partitions of the sender.
struct Run {
  int first, count;

  int end() const { return first + count; }
};

inline messaging::Envelope envelope_of(const Announcement& pair, Run run) {
  return {pair.context, run.first, run.count};
}
inline messaging::Envelope envelope_of_bundle(const Announcement& pair, int runs) { return {pair.context, runs, 0}; }
inline bool is_bundle(messaging::Envelope envelope) { return envelope.tag() == 0; }
inline int runs_in_bundle(messaging::Envelope envelope) { return envelope.source(); }
inline Run run_of(messaging::Envelope envelope) { return {envelope.source(), envelope.tag()}; }

// What the two sides have in common. A side is a job of the scheduler from MPI_Start until its round is over.
class Side : public Operation, protected collective::Scheduler::Job {
 public:
  void cancel() override { fail(ErrorClass::request, "a partitioned operation cannot be cancelled"); }

  void check_partition(int partition) const {
    if (partition < 0 || partition >= partitions_)
      fail(ErrorClass::arg, "the partition is {} but the request has {}", partition, partitions_);
  }

 protected:
  Side(Communicator& comm, const void* address, int partitions, Count count, Datatype& type)
      : comm_(comm),
        type_(retain(type)),
        buffer_(type.buffer(address, element_count(partitions, count))),
        partitions_(partitions),
        partition_size_(partitions > 0 ? buffer_.size / partitions : 0),
        scheduler_(comm.runtime().collectives.scheduler(comm.context())) {}

  bool is_under_way() const {
    if (!is_under_way_.load(std::memory_order_acquire)) return false;
    urge();
    return true;
  }
  void begin_round() {
    is_under_way_ = true;
    scheduler_.start(*this, queue_, comm_.runtime().engine, comm_.context());
  }
  void urge() const { scheduler_.urge(queue_); }
  // Whether the round must end unfinished, which `report` then says.
  bool is_obstructed(int rank) {
    if (!obstacle_ && comm_.is_troubled()) obstacle_ = obstacle_to_source(comm_, rank);
    return obstacle_.has_value();
  }
  void report(Status&) const override {
    if (obstacle_) throw Error(*obstacle_);
  }

  Communicator& comm_;
  const std::shared_ptr<Datatype> type_;
  const datatype::Buffer buffer_;
  const int partitions_;
  const Count partition_size_;

 private:
  static Count element_count(int partitions, Count count) {
    require_not_negative(partitions, "partitions");
    require_not_negative(count, "count", ErrorClass::count);
    Count total = 0;
    if (__builtin_mul_overflow(count, partitions, &total))
      fail(ErrorClass::count, "{} partitions of {} elements are too many", partitions, count);
    return total;
  }

  void retire() override { is_under_way_.store(false, std::memory_order_release); }

  collective::Scheduler& scheduler_;
  mutable collective::Scheduler::Queue queue_;
  std::atomic<bool> is_under_way_ = false;
  std::optional<Error> obstacle_;
};

// A side is too large to lie within its request.
template <class S>
class Boxed final : public Operation {
 public:
  template <class... Arguments>
  explicit Boxed(Arguments&&... arguments) : side(std::make_unique<S>(std::forward<Arguments>(arguments)...)) {}

  void start() override { side->start(); }
  bool is_done() const override { return side->is_done(); }
  bool face_trouble() override { return side->face_trouble(); }
  void report(Status& status) const override { static_cast<const Operation&>(*side).report(status); }
  void cancel() override { side->cancel(); }

  const std::unique_ptr<S> side;
};

// `maker` names the call that makes such a request.
template <class S>
S& side_of(const Request& request, const char* maker) {
  if (!request.operation || typeid(*request.operation) != typeid(Boxed<S>))
    fail(ErrorClass::request, "the request is not from {}", maker);
  return *static_cast<Boxed<S>*>(request.operation)->side;
}

}  // namespace weft::mpi::partitioned
