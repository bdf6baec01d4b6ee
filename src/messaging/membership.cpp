#include "messaging/membership.hpp"

#include <algorithm>

namespace weft::messaging {

Membership::Membership(Failures& failures, Context context, PeerList members, PeerList remote)
    : context(context), members(std::move(members)), remote(std::move(remote)), failures_(failures) {
  const std::lock_guard lock(failures.mutex_);
  for (const int peer : failures.peers_) consider(peer);
  if (failures.revoked_.contains(context.value)) revoke();
  failures.memberships_.emplace(context.value, this);
}

Membership::~Membership() {
  const std::lock_guard lock(failures_.mutex_);
  auto& all = failures_.memberships_;
  auto entry = all.equal_range(context.value).first;
  while (entry->second != this) ++entry;
  all.erase(entry);
  if (all.bucket_count() > 8 * all.size() + 64) all.rehash(0);
}

void Membership::watch(std::function<void()> on_trouble) {
  const std::lock_guard lock(failures_.mutex_);
  on_trouble_ = std::move(on_trouble);
  if (is_troubled()) note_trouble();
}

void Membership::consider(int failed_peer) {
  if (!members.rank_of(failed_peer) && !remote.rank_of(failed_peer)) return;
  failed_.push_back(failed_peer);
  note_trouble();
}

void Membership::revoke() {
  is_revoked_ = true;
  note_trouble();
}

void Membership::note_trouble() {
  is_troubled_ = true;
  if (on_trouble_) on_trouble_();
}

std::vector<int> Membership::failed() const {
  const std::lock_guard lock(failures_.mutex_);
  return failed_;
}

int Membership::acknowledge(int count) {
  const std::lock_guard lock(failures_.mutex_);
  return acknowledged_ = std::clamp<int>(count, acknowledged_, std::ssize(failed_));
}

std::optional<int> Membership::unacknowledged_partner() const {
  const std::lock_guard lock(failures_.mutex_);
  const auto found = std::find_if(failed_.begin() + acknowledged_, failed_.end(),
                                  [this](int peer) { return remote.size() == 0 || remote.rank_of(peer); });
  return found == failed_.end() ? std::nullopt : std::optional(*found);
}

std::optional<Error> Membership::obstacle(int awaited) const {
  constexpr std::chrono::milliseconds patience(250);
  if (is_revoked()) return error_of_revocation();
  const std::lock_guard lock(failures_.mutex_);
  if (failures_.noticed_.contains(awaited)) return error_for(awaited);
  if (failed_.empty() || (!has_given_up_ && Failures::Clock::now() < failures_.noticed_.at(failed_[0]) + patience))
    return std::nullopt;
  return error_for(failed_[0]);
}

void Membership::require_fit_for_collectives() const {
  if (!is_revoked() && !has_given_up_) return;
  if (const auto error = obstacle(-1)) throw Error(*error);
}

Error Membership::error_for(int failed_peer) const {
  if (const auto rank = members.rank_of(failed_peer))
    return {ErrorClass::proc_failed, text("rank {} has failed", *rank)};
  const auto rank = remote.rank_of(failed_peer);
  return {ErrorClass::proc_failed,
          rank ? text("rank {} of the remote group has failed", *rank) : "the other group's leader has failed"};
}

}  // namespace weft::messaging
