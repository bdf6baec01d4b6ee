// The receiving side. It takes each message as it comes, and counts how much of each of its own partitions is there.
#include <algorithm>
#include <deque>

#include "mpi/calls.hpp"
#include "mpi/info.hpp"
#include "mpi/partitioned/protocol.hpp"

namespace weft::mpi {
namespace partitioned {
namespace {

using datatype::Buffer;
using messaging::Envelope;

Envelope announcement_pattern(const Communicator& comm, int source, int tag) {
  if (source == any_source) fail_rank(comm, "source", source);
  if (tag == any_tag) fail_tag(tag);
  Envelope pattern = pattern_for(comm, source, tag);
  pattern.context = comm.context().of(messaging::Traffic::partitioned);
  return pattern;
}

class Receiver final : public Side {
 public:
  Receiver(Communicator& comm, void* address, int partitions, Count count, Datatype& type, int source, int tag)
      : Side(comm, address, partitions, count, type),
        filled_(partitions),
        pairing_(announcement_pattern(comm, source, tag), Buffer::of(pair_)) {
    start_receive(comm, pairing_);
  }

  void start() override {
    for (auto& share : filled_) share.store(0, std::memory_order_relaxed);
    taken_ = 0;
    if (pairing_.pattern().source() != proc_null) begin_round();
  }
  bool is_done() const override { return !is_under_way() && pairing_.is_done(); }

  bool face_trouble() override { return mpi::face_trouble(comm_, pairing_) && is_done(); }

  void report(Status& status) const override {
    Side::report(status);
    const Count sent = pair_.partitions * pair_.partition_size;
    fill_status(status, pairing_);
    status.bytes = std::min(sent, buffer_.size);
    if (sent > buffer_.size)
      fail(ErrorClass::truncate, "rank {} (tag {}) sent {} partitions of {} bytes but the buffer holds {}",
           status.source, status.tag, pair_.partitions, pair_.partition_size, buffer_.size);
  }

  bool has_arrived(int partition) const {
    if (!is_under_way()) return true;
    if (!pairing_.is_done()) return false;
    const auto [theirs, ours] = widths();
    const Count expected = std::min(ours, pair_.partitions * theirs - partition * ours);
    return expected > 0 && filled_[partition].load(std::memory_order_acquire) == expected;
  }

 private:
  // A message whose bytes are on their way, either to their place or to `staging`.
  struct Incoming {
    Incoming(Envelope envelope, const Buffer& space, std::vector<std::byte> staging)
        : receive(envelope, space), staging(std::move(staging)) {}

    messaging::Receive receive;
    std::vector<std::byte> staging;
  };

  // Of the sender's partitions and of ours, on one scale. That is bytes, unless there are none to count.
  std::pair<Count, Count> widths() const {
    if (pair_.partition_size > 0 && partition_size_ > 0) return {pair_.partition_size, partition_size_};
    return {partitions_, pair_.partitions};
  }

  // The run's position in the buffer, and how many of its bytes fit.
  std::pair<Count, Count> place_of(Run run) const {
    const Count position = std::min(run.first * pair_.partition_size, buffer_.size);
    return {position, std::min(run.count * pair_.partition_size, buffer_.size - position)};
  }

  // Empty if the message must be staged: a bundle, or a run that starts within an element of our type.
  std::optional<Buffer> space_for(Envelope envelope) const {
    if (is_bundle(envelope)) return std::nullopt;
    const auto [position, length] = place_of(run_of(envelope));
    if (length == 0) return Buffer();
    if (!buffer_.is_contiguous() && position % type_->size() != 0) return std::nullopt;
    return buffer_.part(position, length);
  }

  void accept(const messaging::Probed& message, const messaging::Arrival& arrival) {
    const std::optional<Buffer> space = space_for(message.envelope);
    std::vector<std::byte> staging(space ? 0 : message.size);
    const Buffer target = space.value_or(Buffer::of_all(staging));
    Incoming& incoming = incoming_.emplace_back(message.envelope, target, std::move(staging));
    comm_.lane().start(incoming.receive, arrival);
    if (!is_bundle(message.envelope)) taken_ += run_of(message.envelope).count;
    if (!is_whole(incoming)) return;
    settle(incoming);
    incoming_.pop_back();
  }

  static bool is_whole(const Incoming& incoming) {
    return incoming.receive.is_done() && !incoming.receive.has_failed();
  }

  // Only its contents tell where a bundle belongs, and so whether the message after it is of this round.
  bool awaits_bundle() const { return !incoming_.empty() && is_bundle(incoming_.back().receive.pattern()); }

  void settle(const Incoming& incoming) {
    const Envelope envelope = incoming.receive.pattern();
    if (!is_bundle(envelope)) {
      if (!incoming.staging.empty()) unpack(run_of(envelope), incoming.staging.data());
      return count_arrived(run_of(envelope));
    }
    const std::byte* bytes = incoming.staging.data() + runs_in_bundle(envelope) * sizeof(Run);
    for (int i = 0; i < runs_in_bundle(envelope); ++i) {
      Run run{};
      std::memcpy(&run, &incoming.staging[i * sizeof run], sizeof run);
      unpack(run, bytes);
      bytes += run.count * pair_.partition_size;
      taken_ += run.count;
      count_arrived(run);
    }
  }

  void unpack(Run run, const std::byte* bytes) const {
    if (const auto [position, length] = place_of(run); length > 0) buffer_.unpack(position, length, bytes);
  }

  void count_arrived(Run run) {
    const auto [theirs, ours] = widths();
    const Count begin = run.first * theirs, end = run.end() * theirs;
    for (Count i = begin / ours; i < partitions_ && i * ours < end; ++i) {
      const Count overlap = std::min(end, (i + 1) * ours) - std::max(begin, i * ours);
      filled_[i].store(filled_[i].load(std::memory_order_relaxed) + overlap, std::memory_order_release);
    }
  }

  Outcome advance() override {
    const Outcome outcome = pairing_.is_done() && !pairing_.has_failed() ? take_messages() : Outcome::blocked;
    if (outcome != Outcome::blocked || !is_obstructed(pairing_.pattern().source())) return outcome;
    if (!std::ranges::all_of(incoming_, [](const Incoming& each) { return each.receive.is_done(); })) return outcome;
    incoming_.clear();
    return Outcome::finished;
  }

  Outcome take_messages() {
    Outcome outcome = Outcome::blocked;
    for (; !incoming_.empty() && is_whole(incoming_.front()); outcome = Outcome::advanced) {
      settle(incoming_.front());
      incoming_.pop_front();
    }
    for (messaging::Arrival::Owner arrival; taken_ < pair_.partitions && !awaits_bundle();
         outcome = Outcome::advanced) {
      const auto message = comm_.lane().probe({pair_.context, messaging::any, messaging::any}, &arrival);
      if (!message) break;
      accept(*message, *arrival);
    }
    return taken_ == pair_.partitions && incoming_.empty() ? Outcome::finished : outcome;
  }

  std::vector<std::atomic<Count>> filled_;  // of each partition. Any thread may read them
  Count taken_ = 0;                         // of the sender's partitions, in this round
  std::deque<Incoming> incoming_;

  Announcement pair_{};  // known once `pairing_` is done
  messaging::Receive pairing_;
};

}  // namespace
}  // namespace partitioned

namespace call {

using namespace partitioned;

void precv_init(Process& process, void* address, int partitions, Count count, Handle<Datatype> type, int source,
                int tag, Handle<Communicator> comm, Handle<Info> info, Out<Handle<Request>> request) {
  info.or_null();  // no hint is used, but the handle must be valid
  request.set(comm->runtime().requests.make<Boxed<Receiver>>(&*comm, true, *comm, address, partitions, count,
                                                             type_for(process, type, count), source, tag));
}

void parrived(Process& process, Handle<Request> handle, int partition, Out<int> flag) {
  if (handle.is_null()) return flag.set(true);
  const Request& request = *handle;
  on_behalf_of(request, [&] {
    const Receiver& receiver = side_of<Receiver>(request, "MPI_Precv_init");
    receiver.check_partition(partition);
    if (!receiver.has_arrived(partition)) process.runtime().engine.poll(request.context);
    flag.set(receiver.has_arrived(partition));
  });
}

}  // namespace call
}  // namespace weft::mpi
