#include "remote/throttle.hpp"

namespace weft::remote {

void Throttle::admit(const AccessPtr& access) {
  constexpr std::size_t polling_period = 32, most_underway = 256;
  const auto is_over = [](const AccessPtr& older) { return !older || older->is_over(); };
  std::unique_lock lock(mutex_);
  const bool polls = ++admitted_ % polling_period == 0;
  while (!underway_.empty() && is_over(underway_.front().lock())) underway_.pop_front();
  if (access) underway_.push_back(access);
  // Waiting for half of them at once keeps the pipeline full with few waits.
  std::vector<AccessPtr> awaited;
  for (std::size_t i = 0; underway_.size() > most_underway && i < most_underway / 2; ++i)
    if (AccessPtr older = underway_[i].lock()) awaited.push_back(std::move(older));
  lock.unlock();
  if (polls) engine_.serve(service_context);
  wait_for_all(engine_, awaited);
  engine_.go_on_in_background();
}

}  // namespace weft::remote
