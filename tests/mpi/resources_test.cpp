// Hardware splits, memory allocation kinds, and the facts of the Fortran ABI.
#include <sched.h>

#include <algorithm>
#include <cstdint>

#include "support/harness.hpp"

namespace weft::test {
namespace {

constexpr char resource_key[] = "mpi_hw_resource_type";

Info info_with(const char* key, const std::string& value) {
  Info info(MPI_Info_create);
  MPI_Info_set(info, key, value.c_str());
  return info;
}

Ints members_or_none(MPI_Comm comm) { return comm == MPI_COMM_NULL ? Ints() : members_of(comm); }

Ints split_by(int type, const char* key, const std::string& value, MPI_Comm comm = world) {
  return members_or_none(Comm(MPI_Comm_split_type, comm, type, 0, info_with(key, value)));
}

// The ranks take turns on two CPUs. The program must be started unbound.
class Hardware : public testing::Test {
 protected:
  void SetUp() override {
    sched_getaffinity(0, sizeof original_, &original_);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
      if (CPU_ISSET(cpu, &original_)) cpus.push_back(cpu);
    if (cpus.size() < 2) GTEST_SKIP();
    bind_to({cpus[rank % 2]});
    std::erase_if(same_cpu, [](int other) { return other % 2 != rank % 2; });
  }
  void TearDown() override { sched_setaffinity(0, sizeof original_, &original_); }

  static void bind_to(const Ints& chosen) {
    cpu_set_t set{};
    for (const int cpu : chosen) CPU_SET(cpu, &set);
    ASSERT_EQ(sched_setaffinity(0, sizeof set, &set), 0);
  }

  Ints cpus;
  const Ints same_node = members_of(Comm(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL));
  Ints same_cpu = same_node;

 private:
  cpu_set_t original_{};
};

TEST_F(Hardware, AGuidedSplitFollowsTheBinding) {
  for (const int type : {MPI_COMM_TYPE_HW_GUIDED, MPI_COMM_TYPE_RESOURCE_GUIDED}) {
    for (const char* name : {"hwloc://PU", "pu", "HWThread"}) EXPECT_EQ(split_by(type, resource_key, name), same_cpu);
    for (const char* name : {"hwloc://Machine", "mpi_shared_memory"})
      EXPECT_EQ(split_by(type, resource_key, name), same_node);
    EXPECT_EQ(split_by(type, resource_key, "hwloc://Teapot"), Ints());
    EXPECT_EQ(split_by(type, "another_key", "hwloc://PU"), Ints());
    EXPECT_EQ(Comm(MPI_Comm_split_type, world, type, 0, MPI_INFO_NULL), MPI_COMM_NULL);
  }
}

TEST_F(Hardware, TheInfoNamesExactlyTheSplitsThatARankJoins) {
  if (rank == 0) bind_to(cpus);
  const Info resources(MPI_Get_hw_resource_info);
  EXPECT_EQ(info_value(resources, "hwloc://Machine"), "true");
  EXPECT_EQ(info_value(resources, "hwloc://PU"), rank == 0 ? "false" : "true");
  for (const std::string name : {"Package", "Die", "NUMANode", "L3Cache", "L2Cache", "L1Cache", "Core", "PU"}) {
    const std::string uri = "hwloc://" + name;
    const Ints members = split_by(MPI_COMM_TYPE_HW_GUIDED, resource_key, uri);
    EXPECT_EQ(!members.empty(), info_value(resources, uri.c_str()) == "true") << uri;
    EXPECT_TRUE(std::ranges::includes(same_node, members)) << uri;
  }
}

TEST_F(Hardware, UnguidedSplitsDescendToTheRanksOfOneCpu) {
  std::vector<Comm> levels;
  levels.emplace_back(MPI_Comm_dup, world);
  for (;;) {
    const MPI_Comm parent = levels.back();
    const Info info(MPI_Info_create);
    Comm child(MPI_Comm_split_type, parent, MPI_COMM_TYPE_HW_UNGUIDED, 0, info);
    if (child == MPI_COMM_NULL) break;
    EXPECT_LT(ask(MPI_Comm_size, child), ask(MPI_Comm_size, parent));
    EXPECT_EQ(split_by(MPI_COMM_TYPE_HW_GUIDED, resource_key, info_value(info, resource_key), parent),
              members_of(child));
    levels.push_back(std::move(child));
  }
  EXPECT_EQ(members_of(levels.back()), same_cpu);
}

TEST_F(Hardware, RanksThatAbstainDoNotCountInAnUnguidedSplit) {
  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  const int type = rank % 2 ? int{MPI_UNDEFINED} : int{MPI_COMM_TYPE_HW_UNGUIDED};
  EXPECT_EQ(Comm(MPI_Comm_split_type, node, type, 0, MPI_INFO_NULL), MPI_COMM_NULL);
}

TEST_F(Hardware, AnIntercommunicatorSplitsOnBothSides) {
  SKIP_BELOW_RANKS(2);
  const Comm comm = uneven_intercommunicator();
  Ints remote = remote_members_of(comm);
  std::erase_if(remote, [&](int other) { return !std::ranges::binary_search(same_cpu, other); });
  const Comm part(MPI_Comm_split_type, comm, MPI_COMM_TYPE_HW_GUIDED, 0, info_with(resource_key, "hwloc://PU"));
  EXPECT_EQ(part == MPI_COMM_NULL ? Ints() : remote_members_of(part), remote);
}

TEST(ProcessSets, GuideASplit) {
  constexpr char key[] = "mpi_pset_name";
  EXPECT_EQ(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, key, "mpi://WORLD"), sequence(0, ranks));
  EXPECT_EQ(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, key, "mpi://SELF"), Ints{rank});
  EXPECT_EQ(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, key, "mpi://OTHER"), Ints());
  EXPECT_EQ(split_by(MPI_COMM_TYPE_HW_GUIDED, key, "mpi://WORLD"), Ints());
}

std::string hint_of(MPI_Comm comm, const char* key) { return info_value(Info(MPI_Comm_get_info, comm), key); }

TEST(Hints, HaveTheirDefaultsUntilGivenAValidValue) {
  for (const char* key : {"mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
                          "mpi_assert_allow_overtaking", "mpi_assert_strict_persistent_collective_ordering"}) {
    EXPECT_EQ(hint_of(world, key), "false");
    EXPECT_EQ(hint_of(Comm(MPI_Comm_dup_with_info, world, info_with(key, "perhaps")), key), "false");
    const Info info = info_with(key, "true");
    EXPECT_EQ(hint_of(Comm(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, info), key), "true");
    EXPECT_EQ(hint_of(Comm(MPI_Dist_graph_create, world, 0, nullptr, nullptr, nullptr, MPI_UNWEIGHTED, info, 0), key),
              "true");
  }
}

TEST(MemoryKinds, AreTheDefaultsAndTheSupportedOnesThatMpiexecAskedFor) {
  constexpr char key[] = "mpi_memory_alloc_kinds";
  EXPECT_EQ(info_value(MPI_INFO_ENV, key), "system,mpi:win_allocate:alloc_mem,abacus,mpi:abacus");
  const Comm derived(MPI_Comm_dup_with_info, Comm(MPI_Comm_split, world, 0, 0), info_with(key, "system"));
  for (const MPI_Comm comm : {world, MPI_COMM_SELF, MPI_Comm{derived}})
    EXPECT_EQ(hint_of(comm, key), "mpi,system,mpi:win_allocate:alloc_mem");
}

TEST(MemoryKinds, AnAssertionShowsOnlyIfAllOfItIsSupported) {
  constexpr char key[] = "mpi_assert_memory_alloc_kinds";
  const auto shown = [&](const char* kinds) {
    return hint_of(Comm(MPI_Comm_dup_with_info, world, info_with(key, kinds)), key);
  };
  EXPECT_EQ(hint_of(world, key), "");
  EXPECT_EQ(shown("mpi:alloc_mem,system"), "mpi:alloc_mem,system");
  EXPECT_EQ(shown("system,abacus"), "");
  EXPECT_EQ(shown("system:alloc_mem"), "");
}

using FortranAbi = ErrorsReturn;

TEST_F(FortranAbi, CanBeReadButNotSet) {
  const Info info(MPI_Abi_get_fortran_info);
  EXPECT_EQ(ask(MPI_Info_get_nkeys, info), 23);
  EXPECT_EQ(info_value(info, "mpi_integer_size"), "4");
  EXPECT_EQ(info_value(info, "mpi_double_precision_size"), "8");
  EXPECT_EQ(info_value(info, "mpi_real16_supported"), "true");
  EXPECT_CLASS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);

  std::int16_t values[] = {7, 7, 7};
  EXPECT_TRUE(ask(MPI_Abi_get_fortran_booleans, 2, &values[1], &values[0]));
  EXPECT_EQ(Ints(values, values + 3), (Ints{0, 1, 7}));
  EXPECT_CLASS(MPI_Abi_set_fortran_booleans(2, &values[1], &values[0]), MPI_ERR_ABI);
  EXPECT_CLASS(MPI_Abi_set_fortran_booleans(3, &values[1], &values[0]), MPI_ERR_ARG);
}

}  // namespace
}  // namespace weft::test
