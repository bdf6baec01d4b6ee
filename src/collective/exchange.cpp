#include "collective/exchange.hpp"

#include <algorithm>
#include <bit>

namespace weft::collective {

namespace {

// What the tag of a message says of its run. From the bottom: the operation; whether the run is spoiled; the last bits
// of its number; the root plus one, in as few bits as the team needs; and in the rest, a hash of the size. Messages
// match by their order alone, so these bits only reveal mistakes, and may wrap.
class Stamp {
 public:
  Stamp(const Run& run, int tag)
      : tag_(tag),
        size_shift_(
            std::min<int>(root_shift + (run.team->is_inter() ? 0 : std::bit_width<unsigned>(run.team->size())), 31)) {}
  explicit Stamp(const Run& run) : Stamp(run, 0) {
    const Signature& signature = *run.signature;
    // The library's own runs need not be counted alike.
    const unsigned number = signature.operation == Collective::other ? 0 : run.number;
    // Where ranks have no size in common, a pair may be silent for many calls, so the whole number takes its place.
    const std::uint64_t hashed = signature.bytes == Signature::none ? number : signature.bytes;
    const unsigned hash = hashed * 0x9e3779b97f4a7c15 >> 32;
    tag_ = static_cast<unsigned>(signature.operation) | unsigned{run.is_spoiled} << spoiled_shift |
           (number << number_shift & below(root_shift)) | ((signature.root + 1U) << root_shift & below(size_shift_)) |
           (hash >> 1 & ~below(size_shift_));
  }

  int tag() const { return static_cast<int>(tag_); }
  Signature signature() const {
    return {static_cast<Collective>(bits(0, spoiled_shift)), static_cast<int>(bits(root_shift, size_shift_)) - 1};
  }
  unsigned number() const { return bits(number_shift, root_shift); }
  unsigned size_hash() const { return tag_ >> size_shift_; }

 private:
  static constexpr int spoiled_shift = 5, number_shift = 6, root_shift = 10;
  static_assert(static_cast<int>(Collective::exscan) < 1 << spoiled_shift);

  static unsigned below(int bit) { return (1U << bit) - 1; }
  unsigned bits(int first, int end) const { return (tag_ & below(end)) >> first; }

  unsigned tag_;
  int size_shift_;
};

// A rank can leave a collective that has a root without hearing from anyone, so the mismatch may lie in that one.
std::string suspect_before(Run& run) {
  diagnosis::Needs needs;
  explain(run, needs);
  const Signature& previous = needs.first()[0].previous;
  return previous.root == Signature::none ? "" : text(". Before that, this rank called {}", previous.in_words());
}

}  // namespace

void check_room(Call call, int peer, std::int64_t size, const Buffer& space) {
  if (size > space.size)
    call.fail_later(ErrorClass::truncate, text("got {} bytes from rank {} but the buffer holds {}", size,
                                               call.run.team->rank_of(peer), space.size));
}

void copy_own_block(Call call, const Buffer& input, const Buffer& output) {
  check_room(call, call.team.engine().self(), input.size, output);
  datatype::copy(input.part(0, std::min(input.size, output.size)), output);
}

// Messages are left only if an exception has cut the collective short. Their memory is about to be freed, so those that
// are matched already must end first. A nonblocking run is inside a round of progress, and may drive only the lane.
Exchange::~Exchange() {
  if (sends_.empty() && receives_.empty()) return;
  const Team& team = call_.team;
  if (call_.run.is_blocking) {
    team.engine().wait(team.context(), [this] { return abandon(); });
  } else {
    spin_until([&] {
      team.lane().progress();
      team.engine().attend_to_failures();
      return abandon();
    });
  }
}

// Cancels what it can. Returns whether nothing is left.
bool Exchange::abandon() {
  if (!std::exchange(is_abandoned_, true)) {
    for (messaging::Send& send : sends_) call_.team.lane().cancel(send);
    for (messaging::Receive& receive : receives_) call_.team.lane().cancel(receive);
  }
  while (!sends_.empty() && sends_.front().is_done()) sends_.pop_front();
  while (!receives_.empty() && receives_.front().is_done()) receives_.pop_front();
  return sends_.empty() && receives_.empty();
}

void Exchange::send(int peer, const Buffer& data, bool works_meanwhile) {
  const Team& team = call_.team;
  const messaging::Envelope envelope = team.envelope_from(team.engine().self(), Stamp(call_.run).tag());
  if (team.lane().try_send(peer, envelope, data)) return;
  sends_.emplace_front(peer, envelope, data).is_awaited = call_.run.is_blocking && !works_meanwhile;
  team.lane().start(sends_.front());
}

void Exchange::receive(int peer, const Buffer& space) {
  call_.team.lane().start(receives_.emplace_front(call_.team.envelope_from(peer, messaging::any), space));
}

void Exchange::receive_promptly(int peer, const Buffer& space) {
  const Team& team = call_.team;
  messaging::Probed message;
  if (call_.run.is_blocking && space.is_contiguous() && space.size <= transport::shm::Channel::largest_payload &&
      team.engine().try_receive(team.context(), peer, team.envelope_from(peer, messaging::any), space, message))
    return check(peer, message, space);
  receive(peer, space);
}

void Exchange::check(int peer, const messaging::Probed& message, const Buffer& space) const {
  const Signature& signature = *call_.run.signature;
  const int own_tag = Stamp(call_.run).tag(), tag = call_.team.signs_messages() ? message.envelope.tag() : own_tag;
  // An all-to-all may have more room than it needs.
  const bool has_other_size =
      signature.bytes != Signature::none && signature.operation != Collective::alltoall && message.size != space.size;
  if (tag != own_tag || has_other_size) [[unlikely]]
    note_mismatch(peer, tag,
                  has_other_size ? text(", and sent {} bytes in place of {}", message.size, space.size) : "");
  check_room(call_, peer, message.size, space);
}

void Exchange::note_mismatch(int peer, int tag, const std::string& sizes) const {
  Run& run = call_.run;
  const Stamp ours(run), theirs(run, tag);
  const auto fail_with = [&](ErrorClass error_class, const std::string& what) {
    call_.fail_later(error_class, text("the collectives do not match: this rank called {} but rank {} {}",
                                       run.signature->in_words(), run.team->rank_of(peer), what));
  };
  if (theirs.signature() != ours.signature()) {
    fail_with(theirs.signature().operation == run.signature->operation ? ErrorClass::root : ErrorClass::other,
              text("called {}{}", theirs.signature().in_words(), suspect_before(run)));
    run.is_astray = true;
  } else if (theirs.number() != ours.number() ||
             (run.signature->bytes == Signature::none && theirs.size_hash() != ours.size_hash())) {
    fail_with(ErrorClass::other, "is in an earlier or a later call of it: one of the two has left out a collective");
    run.is_astray = true;
  } else {
    const bool is_its_own = theirs.size_hash() != ours.size_hash() || !sizes.empty();
    fail_with(ErrorClass::truncate, is_its_own ? "called it with another size" + sizes : "has found one that differs");
    run.is_spoiled = true;
  }
}

bool Exchange::drop_finished() {
  for (; !call_.run.is_astray && !receives_.empty() && receives_.front().is_done(); receives_.pop_front()) {
    const messaging::Receive& done = receives_.front();
    if (done.has_failed())
      note_loss(done.pattern().source());
    else
      check(done.pattern().source(), {done.envelope(), done.size}, done.space);
  }
  for (; !sends_.empty() && sends_.front().is_done(); sends_.pop_front())
    if (sends_.front().ending() == messaging::Ending::peer_failed) note_loss(sends_.front().peer);
  if (call_.run.is_astray) return abandon();
  if (receives_.empty() && sends_.empty()) return true;
  const int awaited = receives_.empty() ? sends_.front().peer : receives_.front().pattern().source();
  call_.run.await(awaited);
  const Team& team = call_.team;
  return (team.membership()->is_troubled() || team.engine().failures().has(awaited)) && call_.is_interrupted() &&
         abandon();
}

void Exchange::note_loss(int peer) const {
  call_.run.await(peer);
  call_.is_interrupted();
}

}  // namespace weft::collective
