// A communicator's processes in one order on which they all agree, for both groups of an intercommunicator.
#pragma once

#include "messaging/job_links.hpp"
#include "messaging/membership.hpp"

namespace weft::recovery {

class Roster {
 public:
  Roster(messaging::Engine& engine, const messaging::Membership& membership)
      : first_(membership.members), second_(membership.remote) {
    if (second_.size() > 0 &&
        messaging::name_in_every_job(engine, second_[0]) < messaging::name_in_every_job(engine, first_[0]))
      std::swap(first_, second_);
    self_ = place_of(engine.self()).value_or(0);
  }

  int size() const { return first_.size() + second_.size(); }
  int self() const { return self_; }
  int own_group() const { return self_ >= first_.size(); }
  int operator[](int place) const { return place < first_.size() ? first_[place] : second_[place - first_.size()]; }
  std::optional<int> place_of(int peer) const {
    const std::optional<int> later = second_.rank_of(peer);
    return later ? first_.size() + *later : first_.rank_of(peer);
  }

 private:
  messaging::PeerList first_, second_;
  int self_;
};

}  // namespace weft::recovery
