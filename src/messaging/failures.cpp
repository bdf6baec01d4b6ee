#include "messaging/failures.hpp"

#include "base/settings.hpp"
#include "messaging/membership.hpp"

namespace weft::messaging {

bool Failures::look_up(int peer) const {
  const std::lock_guard lock(mutex_);
  return noticed_.contains(peer);
}

std::vector<int> Failures::peers() const {
  const std::lock_guard lock(mutex_);
  return peers_;
}

void Failures::take_report(const transport::Completion& report) {
  if (!are_tolerated()) fail(ErrorClass::other, "{}", report.cause);
  const std::lock_guard lock(mutex_);
  if (report.status == transport::Completion::Status::peer_ended)
    ended_.push_back(report.peer);
  else
    suspects_.try_emplace(
        report.peer, Suspicion{Clock::now() + std::chrono::seconds(settings::host_timeout.number() + 2), report.cause});
  has_reports_ = true;
}

std::vector<int> Failures::take_news() {
  const std::lock_guard lock(mutex_);
  std::vector<int> news = std::exchange(ended_, {});
  for (; read_ < log_->size(); ++read_) news.push_back((*log_)[read_]);
  std::erase_if(suspects_, [this](const auto& suspect) { return log_->has(suspect.first); });
  for (const auto& [peer, suspicion] : suspects_)
    if (Clock::now() > suspicion.deadline) fail(ErrorClass::other, "{}", suspicion.cause);
  has_reports_ = !suspects_.empty();
  return news;
}

bool Failures::add(int peer) {
  const std::lock_guard lock(mutex_);
  if (!noticed_.try_emplace(peer, Clock::now()).second) return false;
  peers_.push_back(peer);
  ++count_;
  for (const auto& [context, membership] : memberships_) membership->consider(peer);
  return true;
}

bool Failures::revoke(Context context) {
  const std::lock_guard lock(mutex_);
  if (!revoked_.insert(context.value).second) return false;
  for (auto [next, end] = memberships_.equal_range(context.value); next != end; ++next) next->second->revoke();
  return true;
}

bool Failures::visit_communicator(Context context, const std::function<void(const Membership&)>& visit) const {
  const std::lock_guard lock(mutex_);
  for (auto [next, end] = memberships_.equal_range(context.value); next != end; ++next) {
    if (!next->second->on_trouble_) continue;
    visit(*next->second);
    return true;
  }
  return false;
}

}  // namespace weft::messaging
