// Spawning, ports, published names and joining. The other jobs are jobs/spawned.cpp.
#include <arpa/inet.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "support/harness.hpp"
#include "support/shared_file.hpp"

namespace weft::test {
namespace {

std::string other_program() {
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe");
  return own.parent_path() / (own.string().ends_with("_abi") ? "spawned_mpi_abi" : "spawned_mpi");
}

char** as_arguments(std::vector<const char*>& words) {
  words.push_back(nullptr);
  return const_cast<char**>(words.data());
}

// The parent's side of `report`.
std::vector<std::string> reports_from(MPI_Comm children) {
  std::vector<std::string> reports(rank == 0 ? ask(MPI_Comm_remote_size, children) : 0);
  for (int child = 0; child < std::ssize(reports); ++child) {
    char text[4096];
    MPI_Recv(text, sizeof text, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE);
    reports[child] = text;
  }
  MPI_Bcast(pattern(1, large_count).data(), large_count, MPI_INT, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, children);
  {
    const Comm merged(MPI_Intercomm_merge, children, 0);
    EXPECT_EQ(sum_over(merged, 1), ranks + ask(MPI_Comm_remote_size, children));
    EXPECT_TRUE(write_in_turns(merged));
    const Win window(MPI_Win_create, nullptr, 0, 1, MPI_INFO_NULL, merged);
    int value = 0;
    MPI_Win_lock(MPI_LOCK_SHARED, ranks + 1, 0, window);
    MPI_Get(&value, 1, MPI_INT, ranks + 1, 0, 1, MPI_INT, window);
    MPI_Win_unlock(ranks + 1, window);
    EXPECT_EQ(value, 101);
  }
  MPI_Comm_disconnect(&children);
  return reports;
}

class Processes : public ErrorsReturn {};

TEST_F(Processes, ArgumentsReachTheChildrenAsText) {
  std::vector<const char*> words{"report", ":", "-n", "a 'b' $HOME", ""};
  Ints codes(2, untouched);
  MPI_Comm children = MPI_COMM_NULL;
  ASSERT_EQ(MPI_Comm_spawn(other_program().c_str(), as_arguments(words), 2, MPI_INFO_NULL, ranks - 1, world, &children,
                           codes.data()),
            MPI_SUCCESS);
  EXPECT_EQ(codes, Ints(2, MPI_SUCCESS));
  for (const std::string& report : reports_from(children))
    EXPECT_EQ(report, std::filesystem::current_path().string() + "|report|:|-n|a 'b' $HOME|");
}

TEST_F(Processes, EachCommandHasItsOwnArgumentsAndFolder) {
  const std::string program = other_program();
  std::vector<const char*> commands(2, program.c_str()), first{"report", "one"}, second{"report", "two"};
  char** arguments[] = {as_arguments(first), as_arguments(second)};
  const Info in_root(MPI_Info_create), in_usr(MPI_Info_create);
  MPI_Info_set(in_root, "wdir", "/");
  MPI_Info_set(in_usr, "wdir", "/usr");
  const MPI_Info infos[] = {in_root, in_usr};
  MPI_Comm children = MPI_COMM_NULL;
  ASSERT_EQ(MPI_Comm_spawn_multiple(2, as_arguments(commands), arguments, Ints{1, 2}.data(), infos, 0, world, &children,
                                    MPI_ERRCODES_IGNORE),
            MPI_SUCCESS);
  const std::vector<std::string> reports = reports_from(children);
  if (rank == 0) {
    EXPECT_EQ(reports, (std::vector<std::string>{"/|report|one", "/usr|report|two", "/usr|report|two"}));
  }
}

TEST_F(Processes, TheChildrensUniverseHoldsTheirParents) {
  const std::string program = other_program();
  std::vector<const char*> words{
      "-c", R"(echo cmd=get_universe_size >&$PMI_FD; read -r reply <&$PMI_FD; exec "$0" report "${reply##*=}")",
      program.c_str()};
  int *universe = nullptr, is_set = 0;
  MPI_Comm_get_attr(world, MPI_UNIVERSE_SIZE, static_cast<void*>(&universe), &is_set);
  MPI_Comm children = MPI_COMM_NULL;
  ASSERT_EQ(MPI_Comm_spawn("bash", as_arguments(words), 2, MPI_INFO_NULL, 0, world, &children, MPI_ERRCODES_IGNORE),
            MPI_SUCCESS);
  for (const std::string& report : reports_from(children))
    EXPECT_TRUE(report.ends_with("|" + std::to_string(std::max(*universe, ranks + 2)))) << report;
}

TEST_F(Processes, KeysForPlacementAreObeyedOrRefused) {
  const auto spawn_with = [](const char* key, const char* value, const char* script) {
    const std::string program = other_program();
    std::vector<const char*> words{"-c", script, program.c_str()};
    const Info info(MPI_Info_create);
    MPI_Info_set(info, key, value);
    MPI_Comm children = MPI_COMM_NULL;
    const int code = MPI_Comm_spawn("sh", as_arguments(words), 2, info, 0, world, &children, MPI_ERRCODES_IGNORE);
    return std::pair(code, code == MPI_SUCCESS ? reports_from(children) : std::vector<std::string>());
  };
  for (const std::string& report : spawn_with("env", "A=1\nB=x y", R"(exec "$0" report "$A" "$B")").second)
    EXPECT_TRUE(report.ends_with("|report|1|x y")) << report;
  for (const std::string& report :
       spawn_with("bind_to", "hwthread", R"sh(exec "$0" report "$(env -i nproc)")sh").second)
    EXPECT_TRUE(report.ends_with("|report|1")) << report;
  EXPECT_CLASS(spawn_with("map_by", "slot:PE=60000", R"(exec "$0" report)").first, MPI_ERR_SPAWN);
}

TEST_F(Processes, AProgramThatCannotJoinIsAnErrorOnEveryRank) {
  for (const char* command : {"/no/such/program", "true"}) {
    MPI_Comm children = world;
    EXPECT_CLASS(MPI_Comm_spawn(command, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, world, &children, MPI_ERRCODES_IGNORE),
                 MPI_ERR_SPAWN);
    EXPECT_EQ(children, MPI_COMM_NULL);
  }
}

TEST_F(Processes, AnUnrelatedJobFindsAPortByItsName) {
  char port[MPI_MAX_PORT_NAME] = "";
  const std::string name = "service-" + std::to_string(getpid());
  std::jthread caller;
  if (rank == 0) {
    MPI_Open_port(MPI_INFO_NULL, port);
    EXPECT_EQ(MPI_Publish_name(name.c_str(), MPI_INFO_NULL, port), MPI_SUCCESS);
    EXPECT_CLASS(MPI_Publish_name(name.c_str(), MPI_INFO_NULL, port), MPI_ERR_SERVICE);
    // NOLINTNEXTLINE(bugprone-command-processor): the caller must be no child of MPI
    caller = std::jthread([&] { EXPECT_EQ(std::system(("'" + other_program() + "' call " + name).c_str()), 0); });
  }
  MPI_Comm client = ask<MPI_Comm>(MPI_Comm_accept, port, MPI_INFO_NULL, 0, world);
  if (rank == 0) {
    EXPECT_INTS(receive_ints(large_count, 0, 0, client), pattern(0, large_count));
  }
  MPI_Comm_disconnect(&client);
  if (rank != 0) return;
  EXPECT_EQ(MPI_Unpublish_name(name.c_str(), MPI_INFO_NULL, port), MPI_SUCCESS);
  MPI_Close_port(port);
  EXPECT_CLASS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &client), MPI_ERR_PORT);
  EXPECT_CLASS(MPI_Lookup_name(name.c_str(), MPI_INFO_NULL, port), MPI_ERR_NAME);
}

TEST_F(Processes, ABadOrIdlePortIsAnError) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm none = MPI_COMM_NULL;
  EXPECT_CLASS(MPI_Comm_connect("no port", MPI_INFO_NULL, 0, world, &none), MPI_ERR_PORT);
  EXPECT_CLASS(MPI_Comm_accept("no port", MPI_INFO_NULL, 0, world, &none), MPI_ERR_PORT);
  MPI_Open_port(MPI_INFO_NULL, port);
  const Info impatient(MPI_Info_create);
  MPI_Info_set(impatient, "timeout", "0");
  EXPECT_CLASS(MPI_Comm_connect(port, impatient, 0, world, &none), MPI_ERR_PORT);
  MPI_Close_port(port);
}

TEST_F(Processes, TwoRanksJoinOverTheirOwnSocket) {
  SKIP_BELOW_RANKS(2);
  if (rank > 1) return;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  if (rank == 0) {
    ASSERT_EQ(bind(own, generic, length) | listen(own, 1) | getsockname(own, generic, &length), 0);
    MPI_Send(&address, length, MPI_BYTE, 1, 0, world);
  } else {
    MPI_Recv(&address, length, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
    ASSERT_EQ(connect(own, generic, length), 0);
  }
  const int link = rank == 0 ? accept(own, nullptr, nullptr) : own;
  EXPECT_EQ(sum_over(Comm(MPI_Comm_join, link), rank), 1 - rank);
  // The socket is left quiet.
  int heard = untouched;
  EXPECT_EQ(write(link, &rank, sizeof rank) + read(link, &heard, sizeof heard), 8);
  EXPECT_EQ(heard, 1 - rank);
  close(link);
}

}  // namespace
}  // namespace weft::test
