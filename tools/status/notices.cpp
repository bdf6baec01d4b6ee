#include "status/notices.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "common/words.hpp"
#include "status/memory_file.hpp"

namespace weft::tools {
namespace {

namespace fs = std::filesystem;

bool leads_to_notice(const fs::path& link) {
  std::error_code gone;
  return fs::read_symlink(link, gone).string().starts_with(text("/memfd:{}", diagnosis::notice_name));
}

// Processes may end while this looks at them.
std::optional<fs::path> find_in(const fs::path& folder, const std::function<bool(const fs::path&)>& is_it) {
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone))
    if (is_it(entry->path())) return entry->path();
  return std::nullopt;
}

}  // namespace

// The descriptor may since have become a pipe or a device, which must not even be opened.
Descriptor NoticeFile::hold() const {
  Descriptor unopened(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!leads_to_notice(text("/proc/self/fd/{}", unopened.number()))) unopened.close();
  return unopened;
}

std::optional<Standing> read_notice(const Descriptor& held) try {
  const std::string bytes = contents_of(held);
  if (bytes != contents_of(held)) return std::nullopt;
  return Coder::decode<Standing>(bytes);
} catch (const Error&) {
  return std::nullopt;
}

bool NoticeFile::is_process_stopped() const {
  const std::string fields = contents_of(text("/proc/{}/stat", process));
  return is_one_of(fields.substr(fields.rfind(')') + 1, 3), {" T ", " t "});
}

std::vector<pid_t> own_processes() {
  std::vector<pid_t> processes;
  find_in("/proc", [&](const fs::path& folder) {
    const auto process = parse_integer(folder.filename().string());
    struct stat status {};
    if (process && stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid()) processes.push_back(*process);
    return false;
  });
  return processes;
}

std::vector<std::pair<NoticeFile, Standing>> find_notices() {
  std::map<std::pair<std::uint64_t, int>, std::pair<NoticeFile, Standing>> by_rank;
  for (const pid_t process : own_processes()) {
    const auto path = find_in(text("/proc/{}/fd", process), leads_to_notice);
    // A launcher holds its ranks' notices.
    if (!path || contents_of(text("/proc/{}/comm", process)).starts_with(supervisor_name)) continue;
    const NoticeFile file{process, *path};
    // A child that a rank has forked has its notice too, and comes later.
    if (const auto standing = file.read()) by_rank.try_emplace({standing->job, standing->rank}, file, *standing);
  }
  std::vector<std::pair<NoticeFile, Standing>> found;
  found.reserve(by_rank.size());
  for (auto& entry : by_rank) found.push_back(std::move(entry.second));
  return found;
}

}  // namespace weft::tools
