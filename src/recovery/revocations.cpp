#include "recovery/revocations.hpp"

namespace weft::recovery {

bool Revocations::revoke(messaging::Context context) {
  using messaging::Traffic;
  if (duties_.contains(context.value)) return true;
  if (engine_.failures().revoke(context)) {
    for (const Traffic traffic : {Traffic::user, Traffic::collective, Traffic::partitioned})
      engine_.open_lane(context).close(context.of(traffic));
    engine_.wake();
  }
  std::optional<Roster> roster;
  if (!engine_.failures().visit_communicator(context, [&](const auto& held) { roster.emplace(engine_, held); }))
    return false;
  Duty& duty = duties_.try_emplace(context.value, Duty{*roster}).first->second;
  tell_next(context.value, duty);
  for (int distance = 2; distance < roster->size(); distance *= 2)
    if (distance > duty.distance) tell((*roster)[(roster->self() + distance) % roster->size()], context.value);
  return true;
}

void Revocations::tell(int peer, std::uint64_t context) {
  post_.send(peer, Subject::revocation, std::to_string(context));
}

void Revocations::tell_next(std::uint64_t context, Duty& duty) {
  while (++duty.distance < duty.roster.size())
    if (!engine_.failures().has(duty.successor())) return tell(duty.successor(), context);
}

void Revocations::take(const Post::Letter& letter) {
  const std::uint64_t context = std::stoull(letter.text);
  if (letter.subject == Subject::revocation) {
    if (!revoke({context})) post_.send(letter.sender, Subject::revocation_declined, letter.text);
  } else if (Duty& duty = duties_.at(context); duty.successor() == letter.sender) {
    tell_next(context, duty);
  }
}

void Revocations::replace_failed_successors() {
  for (auto& [context, duty] : duties_)
    if (engine_.failures().has(duty.successor())) tell_next(context, duty);
}

}  // namespace weft::recovery
