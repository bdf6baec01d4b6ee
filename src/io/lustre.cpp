#include "io/lustre.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/descriptor.hpp"
#include "io/paths.hpp"

namespace weft::io::lustre {
namespace {

constexpr int file_system_type = 0x0BD00BD0;
constexpr unsigned long set_stripes = _IOW('f', 154, long), get_stripes = _IOW('f', 155, long);
// These mean nothing for a regular file, so Lustre takes them to mean that the stripes will be set later.
constexpr int delay_stripes = O_NOCTTY | O_ASYNC;
constexpr std::int64_t stripe_unit = 1 << 16, most_stripes = 2000;
constexpr std::uint16_t any_server = 0xffff, all_servers = 0xffff;

// Lustre's `lov_user_md_v1`.
struct Description {
  std::uint32_t magic = 0x0BD10BD0, pattern = 0;
  std::array<std::uint64_t, 2> object{};
  std::uint32_t stripe_size = 0;
  std::uint16_t stripe_count = 0, first_server = 0;
  // The answer may go on with a pool's name, and has an entry for each stripe.
  std::array<std::byte, 16 + 24 * most_stripes> rest{};
};

}  // namespace

bool create(const std::string& path, mode_t permissions, Striping striping) {
  struct statfs system {};
  if (statfs(folder_of(path).c_str(), &system) != 0 || system.f_type != file_system_type) return false;
  const Descriptor file(
      TEMP_FAILURE_RETRY(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | delay_stripes, permissions)));
  if (!file.is_open()) return false;
  const auto description = std::make_unique<Description>();
  description->stripe_size = (std::min<std::int64_t>(striping.size, INT32_MAX) + stripe_unit - 1) & -stripe_unit;
  description->stripe_count = striping.count < 0 ? all_servers : std::min(striping.count, most_stripes);
  description->first_server = any_server;
  ioctl(file.number(), set_stripes, description.get());
  return true;
}

Striping striping_of(int descriptor) {
  struct statfs system {};
  if (fstatfs(descriptor, &system) != 0 || system.f_type != file_system_type) return {};
  const auto description = std::make_unique<Description>();
  // A part of the file that lies on the metadata server has no stripes.
  if (ioctl(descriptor, get_stripes, description.get()) != 0 || description->stripe_size == 0 ||
      description->stripe_count == 0)
    return {};
  return {description->stripe_size, description->stripe_count};
}

}  // namespace weft::io::lustre
