#include "transport/shm/node.hpp"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/cgroup.hpp"
#include "base/error.hpp"
#include "base/random.hpp"
#include "base/settings.hpp"

namespace weft::transport::shm {

Descriptor Node::share_arena(bootstrap::Launcher& launcher, const Placement& placement) {
  const int size = std::ssize(placement.local_ranks());
  if (size > UINT16_MAX) fail(ErrorClass::other, "a node has {} ranks but may have at most {}", size, UINT16_MAX);
  Descriptor file =
      placement.is_leader() ? memory::Arena::create(sizeof(Shared) + size * sizeof(LocalRank)) : Descriptor();
  if (placement.self() == 0) launcher.put("job", std::to_string(random_number()));
  return placement.size() == 1 ? std::move(file)
                               : launcher.share_file(std::move(file), placement.local_ranks()[0], size - 1);
}

Node::Node(bootstrap::Launcher& launcher)
    : is_connected_(settings::shared_memory.enabled()),
      failure_log_(launcher.failure_log()),
      placement_(launcher.identity().rank, launcher.find_nodes()),
      arena_(share_arena(launcher, placement_)),
      size_(std::ssize(placement_.local_ranks())),
      self_(placement_.local_rank_of(placement_.self())),
      job_(std::stoull(launcher.get(0, "job"))),
      secret_(random_number()),
      shared_(arena_.at<Shared>(arena_.root())),
      local_ranks_(reinterpret_cast<LocalRank*>(shared_ + 1)) {
  local_rank(self_).pid = getpid();
  if (struct stat file{}; stat("/proc/self/ns/pid", &file) == 0) local_rank(self_).pid_namespace = file.st_ino;
  local_rank(self_).secret = secret_;
  // Valgrind takes what another process has written for uninitialised. Without the address, no peer tries.
  const char* const preloaded = std::getenv("LD_PRELOAD");
  local_rank(self_).secret_address = preloaded && std::strstr(preloaded, "vgpreload_memcheck") ? nullptr : &secret_;
  count_cpus();
}

// The last rank to arrive has seen everyone's CPUs.
void Node::count_cpus() {
  std::array<std::uint64_t, std::tuple_size_v<decltype(Shared::cpus)>> mine{};
  if (sched_getaffinity(0, sizeof mine, reinterpret_cast<cpu_set_t*>(mine.data())) != 0) mine.fill(UINT64_MAX);
  for (std::size_t i = 0; i < mine.size(); ++i)
    if (mine[i]) shared_->cpus[i] |= mine[i];
  if (++shared_->joined < size_) return;
  int cpus = 0;
  for (const auto& word : shared_->cpus) cpus += std::popcount(word.load());
  shared_->has_a_cpu_each = size_ == 1 || (size_ <= cpus && size_ <= cgroup_cpu_limit());
}

}  // namespace weft::transport::shm
