#include "profile/unfinished.hpp"

#include "base/memory_file.hpp"
#include "profile/files.hpp"
#include "profile/ledger.hpp"
#include "profile/snapshot.hpp"

namespace weft::profile {

Descriptor open_ledger_of(pid_t process) {
  const std::optional<std::string> link = find_memory_file(process, ledger_name);
  return link ? open_memory_file(*link, ledger_name) : Descriptor();
}

std::string measurements_so_far(const Descriptor& ledger, pid_t process) {
  std::optional<Measurements> measured = take_snapshot(ledger.number(), text("/proc/{}", process));
  return measured ? Coder::encode(std::move(*measured)) : "";
}

bool write_unfinished_profile(const std::string& path, const std::vector<std::string>& measurements) {
  std::optional<Summary> job;
  for (const std::string& bytes : measurements) {
    if (bytes.empty()) continue;
    const auto measured = Coder::decode<Measurements>(bytes);
    if (!job) job.emplace(measured.ranks);
    if (measured.ranks == std::ssize(job->ranks) && job->ranks.at(measured.rank).is_missing) job->add(measured);
  }
  if (!job) return false;
  job->is_finished = false;
  write_profile(path, *job);
  return true;
}

}  // namespace weft::profile
