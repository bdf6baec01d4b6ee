#include "mpiexec/debugging/postmortem.hpp"

#include "base/settings.hpp"
#include "common/paths.hpp"
#include "profile/unfinished.hpp"
#include "status/merged_stacks.hpp"
#include "status/picture.hpp"

namespace weft::tools {
namespace {

std::filesystem::file_time_type time_of_change(const std::string& path) {
  std::error_code missing;
  return std::filesystem::last_write_time(path, missing);
}

}  // namespace

void Postmortem::note_state_of_profile() { profile_before_end_ = time_of_change(profile_path()); }

void Postmortem::add(Sight sight) {
  if (sight.crashed) return crashes_.push_back(std::move(*sight.crashed));
  // A batch system may have signalled another host first.
  if (!profile_before_end_) note_state_of_profile();
  last_sight_ = Clock::now();
  Sight& place = sights_[sight.rank];
  place = std::move(sight);
}

template <class Part>
std::vector<Part> Postmortem::all_recent(std::optional<Part> Sight::*part) const {
  std::vector<Part> parts;
  if (!are_sights_recent()) return parts;
  for (const auto& [rank, sight] : sights_)
    if (sight.*part) parts.push_back(*(sight.*part));
  return parts;
}

std::string Postmortem::describe() const {
  const std::string running = draw_stack_tree(all_recent(&Sight::running));
  return draw_crashes(crashes_) + draw_picture(all_recent(&Sight::waiting)) +
         (running.empty() ? "" : "  The stacks of the ranks that were not waiting:\n" + running);
}

std::string Postmortem::profile_path() const {
  const Program& first = plan_.programs[0];
  const std::string name = first.environment_from(plan_.environment).get(settings::profile.name).value_or("");
  return name.empty() ? "" : absolute_path(name, first.working_directory);
}

std::string Postmortem::write_profile_so_far() try {
  const std::string path = profile_path();
  // The ranks may have come to MPI_Finalize after all, and written the whole.
  if (path.empty() || !are_sights_recent() || time_of_change(path) != profile_before_end_) return "";
  Words measurements;
  for (auto& [rank, sight] : sights_) measurements.push_back(std::move(sight.measurements));
  return profile::write_unfinished_profile(path, measurements) ? text("weft: the profile so far is in {}\n", path) : "";
} catch (const Error& error) {
  return text("weft: {}\n", error.what());
}

}  // namespace weft::tools
