#include "mpiexec/memory_binding.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "common/words.hpp"

namespace weft::tools {
namespace {

constexpr size_t bits_in_word = sizeof(unsigned long) * CHAR_BIT;

std::vector<int> numa_nodes_for(const BindingPolicy& policy, int local_rank, const Cpus& cpus, Topology& topology) {
  std::vector<int> nodes;
  if (policy.memory == MemoryMode::local) {
    for (const auto& [node, near] : topology.numa_nodes())
      if (cpus.empty() ? !near.empty() : std::ranges::find_first_of(cpus, near) != cpus.end()) nodes.push_back(node);
  } else if (!policy.listed_numa_nodes.empty()) {
    nodes = policy.listed_numa_nodes[local_rank % policy.listed_numa_nodes.size()];
    const std::map<int, Cpus> allowed = topology.numa_nodes();
    for (const int node : nodes)
      if (!allowed.contains(node)) stop(exit_status::usage, "NUMA node {} is not one that this job may use", node);
  }
  return nodes;
}

}  // namespace

MemoryBinding::MemoryBinding(const BindingPolicy& policy, int local_rank, const Cpus& cpus, Topology& topology)
    : mode_(policy.memory), nodes_(numa_nodes_for(policy, local_rank, cpus, topology)) {
  if (!nodes_.empty()) mask_.resize(nodes_.back() / bits_in_word + 1);
  for (const int node : nodes_) mask_[node / bits_in_word] |= 1UL << node % bits_in_word;
}

bool MemoryBinding::apply() const {
  if (mode_ == MemoryMode::inherited) return true;
  const int policy = mode_ == MemoryMode::first_touch  ? MPOL_DEFAULT
                     : mode_ == MemoryMode::interleave ? MPOL_INTERLEAVE
                     : mode_ == MemoryMode::preferred  ? MPOL_PREFERRED
                                                       : MPOL_BIND;
  // The kernel reads one bit fewer than it is told. One without NUMA has a single node, which any policy comes to.
  return syscall(SYS_set_mempolicy, policy, mask_.data(), mask_.size() * bits_in_word + 1) == 0 ||
         (errno == ENOSYS && (nodes_.empty() || nodes_.back() == 0));
}

std::string MemoryBinding::describe() const {
  if (nodes_.empty()) return "";
  const char* how = mode_ == MemoryMode::interleave  ? "interleaved over"
                    : mode_ == MemoryMode::preferred ? "first from"
                                                     : "only from";
  return text(", memory {} NUMA nodes {}", how, in_ranges(nodes_));
}

}  // namespace weft::tools
