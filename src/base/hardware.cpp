#include "base/hardware.hpp"

#include <glob.h>
#include <sched.h>
#include <strings.h>

#include <algorithm>
#include <fstream>

#include "base/error.hpp"

namespace weft::hardware {
namespace {

constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"socket", "Package"},   {"numa", "NUMANode"},    {"l3ucache", "L3Cache"}, {"l2ucache", "L2Cache"},
    {"l1dcache", "L1Cache"}, {"l1ucache", "L1Cache"}, {"hwthread", "PU"}};

bool is_same_word(std::string_view a, std::string_view b) {
  return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

std::vector<std::string> paths_like(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string word_in(const std::string& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

// The file lists a part's CPUs, as in "0-3,8-11". The first of them serves as the part's number.
int part_holding(const std::vector<int>& cpus, const std::string& path) {
  std::ifstream list(path);
  int number = absent;
  std::ptrdiff_t held = 0;
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    if (number == absent) number = first;
    held += std::ranges::upper_bound(cpus, last) - std::ranges::lower_bound(cpus, first);
  }
  return number == absent || held == std::ssize(cpus) ? number : spread;
}

}  // namespace

std::optional<int> level_named(std::string_view name) {
  constexpr std::string_view provider = "hwloc://";
  if (name.starts_with(provider)) name.remove_prefix(provider.size());
  for (const auto& [synonym, meaning] : synonyms)
    if (is_same_word(name, synonym)) name = meaning;
  for (int level = 0; level < level_count; ++level)
    if (is_same_word(name, level_names[level])) return level;
  return std::nullopt;
}

// A part that holds all of the CPUs holds the first, so only that one's files are read.
Location locate(const std::vector<int>& cpus, const std::string& cpu_folder) {
  Location location;
  location.fill(absent);
  const auto note = [&](std::string_view name, int part) {
    if (const auto level = level_named(name)) location[*level] = part;
  };
  const std::string cpu = text("{}/cpu{}", cpu_folder, cpus[0]);
  note("Machine", 0);
  note("Package", part_holding(cpus, cpu + "/topology/core_siblings_list"));
  // The kernel also names a die where that is the whole package.
  if (word_in(cpu + "/topology/die_cpus_list") != word_in(cpu + "/topology/core_siblings_list"))
    note("Die", part_holding(cpus, cpu + "/topology/die_cpus_list"));
  for (const std::string& node : paths_like(cpu + "/node[0-9]*"))
    note("NUMANode", part_holding(cpus, node + "/cpulist"));
  for (const std::string& cache : paths_like(cpu + "/cache/index*"))
    if (word_in(cache + "/type") != "Instruction")
      note(text("L{}Cache", word_in(cache + "/level")), part_holding(cpus, cache + "/shared_cpu_list"));
  note("Core", part_holding(cpus, cpu + "/topology/thread_siblings_list"));
  note("PU", cpus.size() == 1 ? cpus[0] : spread);
  return location;
}

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 16> mask{};  // twice what the kernel can be built for
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) fail_with_errno("read this thread's CPUs");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < std::ssize(mask) * CPU_SETSIZE; ++cpu)
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  return cpus;
}

}  // namespace weft::hardware
