#include "mpiexec/survey.hpp"

#include "status/picture.hpp"

namespace weft::tools {

std::optional<bool> Survey::due(Poller& poller) {
  if (parent_ || unanswered_ > 0 || !poller.is_due(next_)) return std::nullopt;
  return still_surveys_ == 1;
}

void Survey::begin(bool collects, bool runs_mpi) {
  unanswered_ = plan_.branch_count();
  are_all_still_ = runs_mpi && are_own_ranks_still();
  packet_balance_ = 0;
  standings_.clear();
  for (const Standing& standing : last_seen_) {
    packet_balance_ += standing.packet_balance;
    if (collects && are_all_still_) add_standing(standing);
  }
  conclude_if_complete();
}

// A search reads all of /proc, and some ranks never have a notice that this process may open.
bool Survey::has_all_notices() {
  if (notices_.size() == plan_.here.ranks.size()) return true;
  constexpr int eager_searches = 10, surveys_between_others = 30;
  ++surveys_without_notices_;
  if (surveys_without_notices_ > eager_searches && surveys_without_notices_ % surveys_between_others != 0) return false;
  notices_.clear();
  for (const auto& [file, standing] : find_notices())
    if (standing.job_name == plan_.job_name && std::ranges::count(plan_.here.ranks, standing.rank) > 0)
      notices_.push_back(file);
  if (notices_.size() != plan_.here.ranks.size()) return false;
  surveys_without_notices_ = 0;
  return true;
}

bool Survey::are_own_ranks_still() {
  const std::vector<Standing> before = std::exchange(last_seen_, {});
  if (!has_all_notices()) return false;
  for (const NoticeFile& notice : notices_) {
    std::optional<Standing> now = notice.read();
    if (!now) return notices_.clear(), false;
    if (now->waiting.empty() || !now->way_out.empty()) return false;
    last_seen_.push_back(std::move(*now));
  }
  // The look that ends with the first beat may have begun too early.
  return std::ranges::equal(before, last_seen_, [](const Standing& then, const Standing& now) {
    return now.job == then.job && now.epoch == then.epoch && now.beat >= then.beat + 2;
  });
}

void Survey::add_standing(const Standing& standing) {
  if (parent_)
    parent_->send(Kind::standing, {Coder::encode(standing)});
  else
    standings_.push_back(standing);
}

void Survey::take(const Message& message) {
  if (message.kind == Kind::standing) return add_standing(Coder::decode<Standing>(message.text(0)));
  are_all_still_ &= message.number(0) != 0;
  packet_balance_ += Coder::decode<std::int64_t>(message.text(1));
  --unanswered_;
  conclude_if_complete();
}

void Survey::conclude_if_complete() {
  if (unanswered_ > 0) return;
  if (parent_) return parent_->send(Kind::surveyed, {are_all_still_ ? "1" : "0", Coder::encode(packet_balance_)});
  next_ = Clock::now() + std::chrono::seconds(1);
  still_surveys_ = are_all_still_ && packet_balance_ == 0 ? still_surveys_ + 1 : 0;
  if (still_surveys_ != 2) return;
  std::ranges::sort(standings_, {}, &Standing::rank);
  report_ = "deadlock: every rank is waiting, and nothing is on its way\n" + draw_picture(standings_);
  report_->pop_back();
}

}  // namespace weft::tools
