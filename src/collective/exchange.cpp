#include "collective/exchange.hpp"

#include <algorithm>
#include <new>

namespace weft::collective {

namespace {

// In a tag. The root is one more, so that `none` fits.
constexpr int operation_bits = 6;

int tag_of(const Signature& signature) {
  return static_cast<int>((signature.root + 1U) << operation_bits & INT_MAX) | static_cast<int>(signature.operation);
}
Signature signature_in(int tag) {
  return {static_cast<Collective>(tag % (1 << operation_bits)), (tag >> operation_bits) - 1};
}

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

// Messages are left only if an exception has cut the collective short. One that cannot be cancelled must stay in place.
Exchange::~Exchange() {
  for (messaging::Send& send : sends_) call_.team.lane().cancel(send);
  for (messaging::Receive& receive : receives_) call_.team.lane().cancel(receive);
  if (std::ranges::all_of(sends_, &messaging::Send::is_done) &&
      std::ranges::all_of(receives_, &messaging::Receive::is_done))
    return;
  new (std::nothrow) auto(std::move(sends_));
  new (std::nothrow) auto(std::move(receives_));
}

void Exchange::send(int peer, const Buffer& data, bool works_meanwhile) {
  const Team& team = call_.team;
  const messaging::Envelope envelope = team.envelope_from(team.engine().self(), tag_of(*call_.run.signature));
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
  const int tag = message.envelope.tag();
  const Signature& ours = *call_.run.signature;
  if (call_.team.signs_messages() && tag != tag_of(ours)) {
    const Signature theirs = signature_in(tag);
    call_.fail_later(theirs.operation == ours.operation ? ErrorClass::root : ErrorClass::other,
                     text("the collectives do not match: this rank called {} but rank {} called {}{}", ours.in_words(),
                          call_.run.team->rank_of(peer), theirs.in_words(), suspect_before(call_.run)));
    call_.run.is_astray = true;
  } else if (ours.bytes != Signature::none && message.size != space.size) {
    call_.fail_later(ErrorClass::truncate,
                     text("the collectives do not match: this rank called {} but rank {} called it with another size, "
                          "and sent {} bytes in place of {}",
                          ours.in_words(), call_.run.team->rank_of(peer), message.size, space.size));
  }
  check_room(call_, peer, message.size, space);
}

bool Exchange::drop_finished() {
  for (; !receives_.empty() && receives_.front().is_done(); receives_.pop_front()) {
    const messaging::Receive& done = receives_.front();
    check(done.pattern().source(), {done.envelope(), done.size}, done.space);
  }
  while (!sends_.empty() && sends_.front().is_done()) sends_.pop_front();
  if ((receives_.empty() && sends_.empty()) || call_.run.is_astray) return true;
  call_.run.await(receives_.empty() ? sends_.front().peer : receives_.front().pattern().source());
  return false;
}

}  // namespace weft::collective
