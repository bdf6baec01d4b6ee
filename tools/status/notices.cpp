#include "status/notices.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "base/memory_file.hpp"
#include "common/words.hpp"

namespace weft::tools {

Descriptor NoticeFile::hold() const { return open_memory_file(path, diagnosis::notice_name); }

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
  std::error_code gone;  // processes may end meanwhile
  for (std::filesystem::directory_iterator folder("/proc", gone), end; folder != end; folder.increment(gone)) {
    const auto process = parse_integer(folder->path().filename().string());
    struct stat status {};
    if (process && stat(folder->path().c_str(), &status) == 0 && status.st_uid == geteuid())
      processes.push_back(*process);
  }
  return processes;
}

std::vector<std::pair<NoticeFile, Standing>> find_notices() {
  std::map<std::pair<std::uint64_t, int>, std::pair<NoticeFile, Standing>> by_rank;
  for (const pid_t process : own_processes()) {
    const auto path = find_memory_file(process, diagnosis::notice_name);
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
