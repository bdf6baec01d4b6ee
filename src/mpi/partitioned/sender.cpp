// The sending side. Ready partitions are collected, and leave when they are worth a message, when the last one is
// ready, or when the process next makes progress.
#include <algorithm>
#include <deque>

#include "mpi/calls.hpp"
#include "mpi/info.hpp"
#include "mpi/partitioned/protocol.hpp"

namespace weft::mpi {
namespace partitioned {
namespace {

using datatype::Buffer;

// Twice this still fits in one packet.
constexpr Count worth_a_message = 8 * 1024;
// A shorter run is copied into a bundle, unless it is alone.
constexpr Count shortest_direct_run = 2 * 1024;

class Sender final : public Side {
 public:
  Sender(Communicator& comm, const void* address, int partitions, Count count, Datatype& type, int destination, int tag)
      : Side(comm, address, partitions, count, type),
        destination_(destination),
        is_ready_(partitions),
        pair_{comm.runtime().engine.new_context().on_lane(comm.context().lane()).value, partitions, partition_size_},
        announcing_(Outgoing(comm, buffer_, destination, tag).peer,
                    {comm.context().of(messaging::Traffic::partitioned), comm.rank(), tag}, Buffer::of(pair_)) {
    if (has_peer()) comm.lane().start(announcing_);
  }

  void start() override {
    is_ready_.assign(partitions_, false);
    unready_ = partitions_;
    comm_.count_message(announcing_.peer, buffer_.size);
    begin_round();
  }
  bool is_done() const override { return !is_under_way() && announcing_.is_done(); }

  bool face_trouble() override { return mpi::face_trouble(comm_, announcing_) && is_done(); }

  // `run_at(i)` gives each of `count` runs that have become ready.
  template <class RunAt>
  void make_ready(int count, RunAt run_at) {
    // Once the lock is released the round may end, and another thread may free the request.
    messaging::Engine& engine = comm_.runtime().engine;
    const messaging::Context context = comm_.context();
    bool is_stuck = false, holds_some = false;
    {
      const std::lock_guard lock(lock_);
      for (int i = 0; i < count; ++i) collect(run_at(i));
      if (unready_ == 0 || collected_bytes_ >= worth_a_message) is_stuck = flush() && comm_.lane().has_backlog();
      holds_some = !collected_.empty();
      urge();
    }
    if (is_stuck) engine.poll(context);
    engine.wake();
    if (holds_some && engine.transports().has_endpoints()) engine.progress_thread()->ask_for_poll();
    engine.go_on_in_background();
  }

 private:
  struct Departure {
    Departure(int peer, messaging::Envelope envelope, const Buffer& data, std::vector<std::byte> bundle)
        : send(peer, envelope, data), bundle(std::move(bundle)) {}

    messaging::Send send;
    std::vector<std::byte> bundle;
  };

  bool has_peer() const { return announcing_.peer != proc_null; }
  Count size_of(Run run) const { return run.count * partition_size_; }
  Buffer bytes_of(Run run) const {
    return partition_size_ > 0 ? buffer_.part(run.first * partition_size_, size_of(run)) : Buffer();
  }

  void collect(Run run) {
    const auto first = is_ready_.begin() + run.first, end = first + run.count;
    if (const auto twice = std::find(first, end, true); twice != end)
      fail(ErrorClass::arg, "partition {} is already ready", twice - is_ready_.begin());
    std::fill(first, end, true);
    unready_ -= run.count;
    if (!has_peer()) return;
    collected_bytes_ += size_of(run);
    if (append(collected_, run)) collected_bytes_ += sizeof run;
  }

  // Returns whether the list has grown, which it does unless `run` continues the last one.
  static bool append(std::vector<Run>& runs, Run run) {
    const bool is_new = runs.empty() || runs.back().end() != run.first;
    is_new ? runs.push_back(run) : static_cast<void>(runs.back().count += run.count);
    return is_new;
  }

  // Returns whether there was anything to send.
  bool flush() {
    if (collected_.empty()) return false;
    std::ranges::sort(collected_, {}, &Run::first);
    joined_.clear();
    for (const Run run : collected_) append(joined_, run);
    collected_.clear();
    collected_bytes_ = 0;

    Count bundle_size = 0;
    for (const Run run : joined_) {
      if (size_of(run) >= shortest_direct_run) {
        send(envelope_of(pair_, run), bytes_of(run));
        continue;
      }
      short_runs_.push_back(run);
      bundle_size += size_of(run) + Count{sizeof run};
      if (bundle_size >= worth_a_message) send_short_runs(std::exchange(bundle_size, 0));
    }
    if (bundle_size > 0) send_short_runs(bundle_size);
    return true;
  }

  void send_short_runs(Count bundle_size) {
    if (short_runs_.size() == 1) {
      send(envelope_of(pair_, short_runs_[0]), bytes_of(short_runs_[0]));
    } else {
      std::vector<std::byte> bundle(bundle_size);
      const Buffer list = Buffer::of_all(short_runs_), whole = Buffer::of_all(bundle);
      list.pack(0, list.size, whole.base);
      std::byte* next = whole.base + list.size;
      for (const Run run : short_runs_) {
        bytes_of(run).pack(0, size_of(run), next);
        next += size_of(run);
      }
      send(envelope_of_bundle(pair_, std::ssize(short_runs_)), whole, std::move(bundle));
    }
    short_runs_.clear();
  }

  void send(messaging::Envelope envelope, const Buffer& data, std::vector<std::byte> bundle = {}) {
    if (comm_.lane().try_send(announcing_.peer, envelope, data)) return;
    comm_.lane().start(departures_.emplace_back(announcing_.peer, envelope, data, std::move(bundle)).send);
  }

  Outcome advance() override {
    const std::lock_guard lock(lock_);
    const bool has_sent = flush();
    if (is_obstructed(destination_))
      for (Departure& departure : departures_) mpi::face_trouble(comm_, departure.send);
    while (!departures_.empty() && departures_.front().send.is_done()) departures_.pop_front();
    if (unready_ > 0 || !departures_.empty()) return has_sent ? Outcome::advanced : Outcome::blocked;
    return Outcome::finished;
  }

  const int destination_;
  Lock lock_{true};  // guards all but the announcement
  std::vector<char> is_ready_;
  int unready_ = 0;
  std::vector<Run> collected_, joined_, short_runs_;
  Count collected_bytes_ = 0;
  std::deque<Departure> departures_;

  const Announcement pair_;
  messaging::Send announcing_;
};

// Calls `action` with the sender behind a request that has been started.
template <class Action>
void with_sender(Handle<Request> handle, Action action) {
  const Request& request = *handle;
  on_behalf_of(request, [&] {
    Sender& sender = side_of<Sender>(request, "MPI_Psend_init");
    if (!request.is_active) fail(ErrorClass::request, "the request has not been started");
    action(sender);
  });
}

}  // namespace
}  // namespace partitioned

namespace call {

using namespace partitioned;

void psend_init(Process& process, const void* address, int partitions, Count count, Handle<Datatype> type,
                int destination, int tag, Handle<Communicator> comm, Handle<Info> info, Out<Handle<Request>> request) {
  info.or_null();  // no hint is used, but the handle must be valid
  request.set(comm->runtime().requests.make<Boxed<Sender>>(&*comm, true, *comm, address, partitions, count,
                                                           type_for(process, type, count), destination, tag));
}

void pready(Process& process, int partition, Handle<Request> request) {
  pready_range(process, partition, partition, request);
}

void pready_range(Process&, int low, int high, Handle<Request> request) {
  with_sender(request, [&](Sender& sender) {
    sender.check_partition(low);
    sender.check_partition(high);
    if (low > high) fail(ErrorClass::arg, "partition_low is {} but partition_high is only {}", low, high);
    sender.make_ready(1, [&](int) { return Run{low, high - low + 1}; });
  });
}

void pready_list(Process&, int length, Array<int> partitions, Handle<Request> request) {
  with_sender(request, [&](Sender& sender) {
    require_not_negative(length, "length");
    for (int i = 0; i < length; ++i) sender.check_partition(partitions[i]);
    sender.make_ready(length, [&](int i) { return Run{partitions[i], 1}; });
  });
}

}  // namespace call
}  // namespace weft::mpi
