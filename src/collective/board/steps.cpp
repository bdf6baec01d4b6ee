#include "collective/board/steps.hpp"

#include "base/hardware.hpp"
#include "collective/algorithms/binomial.hpp"
#include "collective/algorithms/bruck.hpp"
#include "collective/board/reductions.hpp"
#include "collective/board/tree.hpp"

namespace weft::collective::on_board {
namespace {

// What a post shows of its call. A step on one node of several has a root of its own, which says nothing.
Signature signature_of(Call call, const Purpose& purpose) {
  using enum Collective;
  const bool has_root =
      (purpose.call == bcast || purpose.call == reduce) && &call.team == call.run.team && !call.team.is_inter();
  const bool has_size = purpose.call != other && purpose.call != comm_dup && purpose.size > 0;
  return {purpose.call, has_root ? purpose.root : Signature::none, has_size ? purpose.size : Signature::none};
}

void note_difference(Call call, int member, const Purpose& theirs, const Purpose& ours, const char* when) {
  const bool is_same_step = theirs.kind == ours.kind && theirs.call == ours.call;
  call.run.is_spoiled = true;
  call.fail_later(
      !is_same_step                                                       ? ErrorClass::other
      : theirs.root != ours.root && ours.kind != Purpose::Kind::allgather ? ErrorClass::root
                                                                          : ErrorClass::truncate,
      text("{} not match: this rank called {} but rank {} called {}", when, signature_of(call, ours).in_words(),
           call.run.team->rank_of(call.team.members()[member]), signature_of(call, theirs).in_words()));
}

// Where the process is bound to. One that may move has none.
int own_domain() {
  static const int domain = hardware::locate(hardware::allowed_cpus())[hardware::level_named("NUMANode").value_or(0)];
  return domain;
}

}  // namespace

Task make_board(Call call) {
  Team& team = call.team;
  transport::shm::Node& node = team.engine().node();
  const Step depth = team.board ? Board::deep : Board::shallow;
  memory::Offset offset = team.rank() == 0 ? Board::create(node.arena(), team.size(), depth) : 0;
  co_await binomial::broadcast(call, Buffer::of(offset), 0);
  std::vector<int> children = team.board ? std::move(team.board->children) : std::vector<int>();
  const bool needs_tree = !team.board && team.size() > widest_flat_team;
  team.board = std::make_unique<Board>(node, offset, depth, team.members(), team.rank());
  if (needs_tree) {
    std::vector<int> domains(team.size(), own_domain());
    const Blocks places(Buffer::of(domains[0]), sizeof(int));
    const NodeMap one_each(team.members(), nullptr);
    co_await bruck::allgather(call, {places, one_each});
    children = children_in_tree(team.rank(), domains);
  }
  team.board->children = std::move(children);
}

[[gnu::noinline]] void note_disagreement(Call call, int member, const Purpose& theirs, Purpose ours) {
  ours.call = call.run.signature->operation;
  note_difference(call, member, theirs, ours, "the collectives do");
}

[[gnu::noinline]] void note_spoiled(Call call, int member) {
  call.run.is_spoiled = true;
  call.fail_later(ErrorClass::truncate,
                  text("the collectives do not match: this rank called {} but rank {} has found one that differs",
                       call.run.signature->in_words(), call.run.team->rank_of(call.team.members()[member])));
}

// A root reads nothing, so two ranks that both take themselves for the root find out only here.
void check_last_broadcast(Call call) {
  Board& board = *call.team.board;
  const Step step = std::exchange(board.unchecked_broadcast, 0);
  for (int member = 0, self = call.team.rank(); member < call.team.size() && board.has_posted(self, step); ++member)
    if (member != self && board.has_posted(member, step))
      return note_difference(call, member, board.purpose(member, step), board.purpose(self, step),
                             "earlier collectives did");
}

}  // namespace weft::collective::on_board
