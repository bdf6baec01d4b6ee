// What the launcher says of a job that has crashed or was cut short, from what its hosts saw last.
#pragma once

#include <filesystem>
#include <map>

#include "mpiexec/debugging/sight.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/poller.hpp"

namespace weft::tools {

class Postmortem {
 public:
  explicit Postmortem(const Plan& plan) : plan_(plan) {}

  // Before the ranks are told to end.
  void note_state_of_profile();
  void add(Sight sight);

  // For the launcher's last words. Each line is indented.
  std::string describe() const;
  // If one was asked for. Returns a line for the user.
  std::string write_profile_so_far();

 private:
  // A job may handle a SIGTERM, and fail much later.
  bool are_sights_recent() const { return Clock::now() < last_sight_ + std::chrono::minutes(1); }
  template <class Part>
  std::vector<Part> all_recent(std::optional<Part> Sight::*part) const;
  std::string profile_path() const;

  const Plan& plan_;
  std::map<int, Sight> sights_;  // By rank.
  std::vector<Stack> crashes_;
  Time last_sight_;
  std::optional<std::filesystem::file_time_type> profile_before_end_;
};

}  // namespace weft::tools
