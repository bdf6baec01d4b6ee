#include "collective/team.hpp"

namespace weft::collective {
namespace {

// Boards keep their staging memory for the next collective, up to this much in a process.
constexpr std::int64_t staging_budget = std::int64_t{32} << 20;

}  // namespace

Team::Team(Resources& resources, messaging::Context context, messaging::Traffic traffic, int tag, PeerList members,
           int rank, PeerList remote)
    : resources_(resources),
      lane_(resources.engine.open_lane(context)),
      context_(context),
      traffic_(traffic),
      tag_(tag),
      rank_(rank),
      members_(std::move(members)),
      remote_(std::move(remote)) {}

Team::~Team() {
  if (staging_size_ > 0) resources_.staging_size -= staging_size_;
}

std::unique_ptr<Team> Team::make_sibling() {
  siblings_ = siblings_ % INT_MAX + 1;
  return std::make_unique<Team>(resources_, context_, traffic_, siblings_, members_, rank_, remote_);
}

Task Team::account_for_staging(Call call) {
  if (resources_.staging_size + board->staging_size() - staging_size_ > staging_budget) {
    co_await call.until([this] { return board->is_idle(); });
    board->free_staging();
  }
  resources_.staging_size += board->staging_size() - staging_size_;
  staging_size_ = board->staging_size();
}

void Background::start() {
  run_ = {false};
  task_ = take_turn(team_.turns_taken_++);
  is_done_ = false;
  team_.engine().add(*this, team_.context());
}

Task Background::take_turn(std::uint64_t number) {
  const Call call{run_, team_};
  const Team::Turn turn(team_, number);
  co_await call.until([&turn] { return turn.has_come(); });
  co_await algorithm_(call);
  co_await team_.settle(call);
}

messaging::Activity::Outcome Background::advance() {
  if (!run_.waiter)
    task_.start();
  else if (run_.is_ready(run_.condition))
    run_.waiter.resume();
  else
    return Outcome::blocked;
  if (!task_.is_done()) return Outcome::advanced;
  is_done_.store(true, std::memory_order_release);
  return Outcome::finished;
}

void Background::rethrow() const {
  task_.rethrow();
  if (run_.failure) throw Error(*run_.failure);
}

}  // namespace weft::collective
