#include "mpi/processes/other_jobs.hpp"

#include <sstream>

#include "bootstrap/environment.hpp"

namespace weft::mpi {
namespace {

// The variable's value is the family's number, a space and the port.
std::string parents_word(int position) {
  std::istringstream words(bootstrap::variable(bootstrap::parent_variable));
  std::string word;
  for (; position >= 0; --position) words >> word;
  return word;
}

}  // namespace

OtherJobs::OtherJobs(std::uint64_t own_job)
    : parent_port(parents_word(1)),
      family(parent_port.empty() ? own_job : std::strtoull(parents_word(0).c_str(), nullptr, 10)),
      names(family) {
  if (!parent_port.empty()) unsetenv(bootstrap::parent_variable);
}

void OtherJobs::detach_child(std::uint64_t job) {
  const std::lock_guard lock(mutex);
  if (const auto child = children.find(job); child != children.end()) child->second->detach();
}

void OtherJobs::reap_children() {
  const std::lock_guard lock(mutex);
  std::erase_if(children, [](const auto& child) { return child.second->has_ended(); });
}

}  // namespace weft::mpi
