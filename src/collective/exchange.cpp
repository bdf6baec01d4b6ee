#include "collective/exchange.hpp"

#include <algorithm>
#include <new>

namespace weft::collective {

void check_room(Call call, int peer, std::int64_t size, const Buffer& space) {
  if (size <= space.size) return;
  const PeerList& group = call.team.members().rank_of(peer) ? call.team.members() : call.team.partners();
  call.fail_later(ErrorClass::truncate, text("got {} bytes from rank {} but the buffer holds {}", size,
                                             group.rank_of(peer).value_or(peer), space.size));
}

void copy_own_block(Call call, const Buffer& input, const Buffer& output) {
  check_room(call, call.team.engine().self(), input.size, output);
  datatype::copy(input.part(0, std::min(input.size, output.size)), output);
}

// Messages are left only if an exception has cut the collective short. One that cannot be cancelled must stay in place.
Exchange::~Exchange() {
  for (messaging::Send& send : sends_) call_.team.lane().cancel(send);
  for (messaging::Receive& receive : receives_) call_.team.lane().cancel(receive);
  if (drop_finished()) return;
  new (std::nothrow) auto(std::move(sends_));
  new (std::nothrow) auto(std::move(receives_));
}

void Exchange::send(int peer, const Buffer& data, bool works_meanwhile) {
  const Team& team = call_.team;
  const messaging::Envelope envelope = team.envelope_from(team.engine().self());
  if (team.lane().try_send(peer, envelope, data)) return;
  sends_.emplace_front(peer, envelope, data).is_awaited = call_.run.is_blocking && !works_meanwhile;
  team.lane().start(sends_.front());
}

void Exchange::receive(int peer, const Buffer& space) {
  call_.team.lane().start(receives_.emplace_front(call_.team.envelope_from(peer), space));
}

bool Exchange::drop_finished() {
  for (; !receives_.empty() && receives_.front().is_done(); receives_.pop_front())
    check_room(call_, receives_.front().pattern().source(), receives_.front().size, receives_.front().space);
  while (!sends_.empty() && sends_.front().is_done()) sends_.pop_front();
  return receives_.empty() && sends_.empty();
}

}  // namespace weft::collective
