// Reading a machine's levels, from a made-up sysfs that is larger than a test machine.
#include "base/hardware.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace weft::hardware {
namespace {

// Two packages of two NUMA nodes, each of two L3 caches with two cores. CPUs n and n + 16 are one core's threads.
class Machine : public testing::Test {
 protected:
  Machine() {
    for (int cpu = 0; cpu < 32; ++cpu) {
      const auto write = [&](const std::string& name, const std::string& content) {
        const auto path = folder / ("cpu" + std::to_string(cpu)) / name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path) << content << "\n";
      };
      const auto list = [&](int cores) {
        const auto range = [&](int first) {
          return std::to_string(first) + (cores > 1 ? "-" + std::to_string(first + cores - 1) : "");
        };
        return range(cpu % 16 / cores * cores) + "," + range(16 + cpu % 16 / cores * cores);
      };
      const auto cache = [&](const std::string& index, const char* level, const char* type, int cores) {
        write("cache/" + index + "/level", level);
        write("cache/" + index + "/type", type);
        write("cache/" + index + "/shared_cpu_list", list(cores));
      };
      write("topology/core_siblings_list", list(8));
      write("topology/die_cpus_list", list(8));
      write("topology/thread_siblings_list", list(1));
      write("node" + std::to_string(cpu % 16 / 4) + "/cpulist", list(4));
      cache("index0", "1", "Data", 1);
      cache("index1", "1", "Instruction", 2);
      cache("index2", "2", "Unified", 1);
      cache("index3", "3", "Unified", 2);
    }
  }
  ~Machine() override { std::filesystem::remove_all(folder); }

  const std::filesystem::path folder = testing::TempDir() + "weft-sysfs-" + std::to_string(getpid());
};

TEST_F(Machine, EachLevelNamesThePartThatHoldsAllOfTheCpus) {
  EXPECT_EQ(locate({31}, folder), (Location{0, 8, absent, 12, 14, 15, 15, 15, 31}));
  EXPECT_EQ(locate({5, 21}, folder), (Location{0, 0, absent, 4, 4, 5, 5, 5, spread}));
  EXPECT_EQ(locate({4, 5}, folder), (Location{0, 0, absent, 4, 4, spread, spread, spread, spread}));
  EXPECT_EQ(locate({8, 9, 28}, folder), (Location{0, 8, absent, spread, spread, spread, spread, spread, spread}));
  EXPECT_EQ(locate({7, 8}, folder), (Location{0, spread, absent, spread, spread, spread, spread, spread, spread}));
  EXPECT_EQ(locate({3}, folder / "hidden"), (Location{0, absent, absent, absent, absent, absent, absent, absent, 3}));
}

}  // namespace
}  // namespace weft::hardware
