#include "profile/unfinished.hpp"

#include <fcntl.h>

#include <filesystem>

#include "profile/files.hpp"
#include "profile/ledger.hpp"
#include "profile/snapshot.hpp"

namespace weft::profile {
namespace {

namespace fs = std::filesystem;

// A descriptor may turn into a pipe or a device, which must not even be opened. So it is held first, and then examined.
Descriptor open_if_ledger(const fs::path& link) {
  const Descriptor unopened(open(link.c_str(), O_PATH | O_CLOEXEC));
  const std::string held = text("/proc/self/fd/{}", unopened.number());
  std::error_code gone;
  const bool is_ledger = fs::read_symlink(held, gone).string().starts_with(text("/memfd:{}", ledger_name));
  return Descriptor(is_ledger ? open(held.c_str(), O_RDONLY | O_CLOEXEC) : -1);
}

}  // namespace

Descriptor open_ledger_of(pid_t process) {
  std::error_code gone;
  for (fs::directory_iterator link(text("/proc/{}/fd", process), gone), end; link != end; link.increment(gone))
    if (Descriptor ledger = open_if_ledger(link->path()); ledger.is_open()) return ledger;
  return Descriptor();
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
