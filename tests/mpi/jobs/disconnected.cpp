// What holds between a job and those that it has spawned, once they have parted. The arguments choose the scene, and
// the children get the same ones.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "jobs/heap.hpp"
#include "support/job.hpp"

using namespace weft::test;

namespace {

char** arguments;
MPI_Comm parent = MPI_COMM_NULL;

bool is_child() { return parent != MPI_COMM_NULL; }

MPI_Comm other_job(int children, MPI_Info info = MPI_INFO_NULL) {
  MPI_Comm other = parent;
  if (!is_child()) MPI_Comm_spawn(arguments[0], arguments + 1, children, info, 0, world, &other, MPI_ERRCODES_IGNORE);
  return other;
}

// Every rank talks to every other. Returns the process id of the other side's first rank.
int greet_all(MPI_Comm other) {
  const Ints own(ask(MPI_Comm_remote_size, other), getpid());
  Ints theirs = blank(own.size());
  MPI_Alltoall(own.data(), 1, MPI_INT, theirs.data(), 1, MPI_INT, other);
  return theirs[0];
}

template <class Condition>
bool soon(Condition condition) {
  for (int tries = 0; tries < 3000 && !condition(); ++tries) sleep_milliseconds(10);
  return condition();
}

bool has_ended(int process) { return kill(process, 0) != 0; }

// The last rank ends at once, and its launcher then kills the others.
void fail_by(const std::string& how) {
  if (rank < ranks - 1) pause();
  if (how == "abort") MPI_Abort(world, 3);
  if (how == "exit") std::_Exit(3);
  raise(SIGKILL);
}

void part(MPI_Comm other, bool are_merged) {
  MPI_Comm merged = are_merged ? ask<MPI_Comm>(MPI_Intercomm_merge, other, is_child()) : MPI_COMM_NULL;
  // A request that was freed may hold on to its communicator for a long time.
  static const int sent = 1;
  MPI_Request request = post(MPI_Issend, &sent, 1, MPI_INT, 0, 0, other);
  MPI_Request_free(&request);
  for (int i = 0; rank == 0 && i < ask(MPI_Comm_remote_size, other); ++i)
    REQUIRE(receive_ints(1, i, 0, other) == Ints{sent});
  MPI_Comm_disconnect(&other);
  if (are_merged) MPI_Comm_disconnect(&merged);
}

void child_fails(const std::string& how) {
  MPI_Comm other = other_job(3);
  const int first = greet_all(other);
  part(other, how == "kill_merged");
  if (is_child()) fail_by(how);
  REQUIRE(soon([&] { return has_ended(first); }));
  REQUIRE(sum_over(world, 1) == ranks);
}

void parent_fails(const std::string& how) {
  MPI_Comm other = other_job(2);
  const int first = greet_all(other);
  part(other, false);
  if (!is_child()) fail_by(how);
  REQUIRE(soon([&] { return has_ended(first); }));
  sleep_milliseconds(300);
  if (sum_over(world, 1) == ranks && rank == 0) std::puts("the children have finished");
}

void send_too_late() {
  MPI_Comm other = other_job(1);
  const int first = greet_all(other);
  if (is_child()) return;
  REQUIRE(soon([&] { return has_ended(first); }));
  MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
  REQUIRE(ask(MPI_Error_class, MPI_Send(&first, 1, MPI_INT, 0, 0, other)) == MPI_ERR_PROC_ABORTED);
}

// The child has seen all three messages when it finalises.
void send_unreceived() {
  MPI_Comm other = other_job(1);
  if (is_child()) {
    MPI_Probe(0, 2, other, MPI_STATUS_IGNORE);
    return;
  }
  MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
  const Ints data = pattern(1, large_count);
  MPI_Request synchronous = post(MPI_Issend, data.data(), 1, MPI_INT, 0, 1, other);
  MPI_Request cancelled = post(MPI_Issend, data.data(), 1, MPI_INT, 0, 1, other);
  REQUIRE(ask(MPI_Error_class, MPI_Send(data.data(), large_count, MPI_INT, 0, 2, other)) == MPI_ERR_PROC_ABORTED);
  REQUIRE(ask(MPI_Error_class, MPI_Wait(&synchronous, MPI_STATUS_IGNORE)) == MPI_ERR_PROC_ABORTED);
  MPI_Status status;
  MPI_Cancel(&cancelled);
  REQUIRE(MPI_Wait(&cancelled, &status) == MPI_SUCCESS && ask(MPI_Test_cancelled, &status));
}

// Each worker's first word to the manager comes while that computes.
void hear_workers(const char* hosts, int workers) {
  const Info info(MPI_Info_create);
  MPI_Info_set(info, "host", hosts);
  MPI_Comm other = other_job(workers, info);
  if (is_child()) {
    MPI_Barrier(world);
    send_pattern(rank, 1, 0, 0, other);
  } else {
    sleep_milliseconds(2000);
    for (int worker = 0; worker < workers; ++worker) REQUIRE(receive_ints(1, worker, 0, other) == pattern(worker, 1));
  }
  MPI_Comm_disconnect(&other);
}

// Without the ranks' notices, of which a launcher takes hold a second into the job.
long entries_in(const std::string& folder) {
  return std::ranges::count_if(std::filesystem::directory_iterator(folder), [](const auto& entry) {
    std::error_code no_link;
    return std::filesystem::read_symlink(entry, no_link).string().find("-notice") == std::string::npos;
  });
}

// The first round leaves a listener and a thread. What later ones take comes back in the background.
template <class Round>
void require_nothing_kept(int rounds, Round round) {
  const std::string launcher = "/proc/" + std::to_string(getppid());
  const auto held = [&] {
    return entries_in("/proc/self/fd") + entries_in("/proc/self/task") + entries_in(launcher + "/fd");
  };
  for (int i = 0; i < 3; ++i) round();
  sleep_milliseconds(300);
  const long held_before = held(), heap_before = heap_bytes();
  for (int i = 0; i < rounds; ++i) round();
  REQUIRE(soon([&] { return held() <= held_before; }));
  REQUIRE(heap_bytes() - heap_before < 16 * 1024);
}

void spawn_in_rounds(int rounds) {
  const auto round = [] {
    MPI_Comm other = other_job(2);
    greet_all(other);
    MPI_Comm_disconnect(&other);
  };
  is_child() ? round() : require_nothing_kept(rounds, round);
}

// With the same processes each time, which stay.
void connect_in_rounds(int rounds) {
  MPI_Comm other = other_job(2);
  char port[MPI_MAX_PORT_NAME] = "";
  if (!is_child() && rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
  require_nothing_kept(rounds, [&] {
    if (other == MPI_COMM_NULL)
      other = ask<MPI_Comm>(is_child() ? MPI_Comm_connect : MPI_Comm_accept, port, MPI_INFO_NULL, 0, world);
    MPI_Bcast(port, sizeof port, MPI_CHAR, is_child() ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL, other);
    greet_all(other);
    MPI_Comm_disconnect(&other);
  });
}

// The child forgets the parent between the rounds, with the credit that it owes. The parent keeps a group of the child.
// The child stays outside MPI while the parent sends, since a rank that waits inside would grant more credit.
void meet_again(int rounds) {
  MPI_Comm other = other_job(1);
  char port[MPI_MAX_PORT_NAME] = "";
  if (!is_child()) MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Bcast(port, sizeof port, MPI_CHAR, is_child() ? 0 : MPI_ROOT, other);
  const int other_pid = greet_all(other);
  const auto has_sent =
      std::filesystem::temp_directory_path() / ("weft-sent-" + std::to_string(is_child() ? other_pid : getpid()));
  MPI_Group first = is_child() ? MPI_GROUP_EMPTY : ask<MPI_Group>(MPI_Comm_remote_group, other);
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm_disconnect(&other);
    other = ask<MPI_Comm>(is_child() ? MPI_Comm_connect : MPI_Comm_accept, port, MPI_INFO_NULL, 0, world);
    constexpr int messages = 40, count = 1000;
    if (is_child()) {
      REQUIRE(soon([&] { return std::filesystem::exists(has_sent); }) && std::filesystem::remove(has_sent));
      for (int tag = messages - 1; tag >= 0; --tag) REQUIRE(receive_ints(count, 0, tag, other) == pattern(tag, count));
      continue;
    }
    for (int tag = 0; tag < messages; ++tag) send_pattern(tag, count, 0, tag, other);
    REQUIRE(std::ofstream(has_sent).good());
    MPI_Group now = ask<MPI_Group>(MPI_Comm_remote_group, other);
    REQUIRE(ask(MPI_Group_compare, first, now) == MPI_IDENT);
    MPI_Group_free(&now);
  }
  MPI_Comm_disconnect(&other);
}

// A window and a buffered send outlast their communicators, and a meeting with a third job at which unused ones are
// forgotten.
void outlast_communicators(bool is_window) {
  MPI_Comm other = other_job(2);
  MPI_Comm merged = ask<MPI_Comm>(MPI_Intercomm_merge, other, is_child());
  const int own = ask(MPI_Comm_rank, merged), size = ask(MPI_Comm_size, merged), last = size - 1;
  const Ints data = pattern(1, large_count);
  int heard = -1;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  if (is_window) MPI_Win_create(&heard, sizeof heard, 1, MPI_INFO_NULL, merged, &window);
  if (!is_window && own == 1) MPI_Bsend(data.data(), large_count, MPI_INT, last, 0, merged);
  const bool receives = !is_window && own == last;
  if (!receives) MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&other);
  if (!is_child()) {
    sleep_milliseconds(100);
    const char* idle[] = {"idle", nullptr};
    MPI_Comm_spawn(arguments[0], const_cast<char**>(idle), 1, MPI_INFO_NULL, 0, world, &other, MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&other);
  }
  if (receives) {
    sleep_milliseconds(500);
    REQUIRE(receive_ints(large_count, 1, 0, merged) == data);
  }
  if (!is_window) return;
  MPI_Win_fence(0, window);
  MPI_Put(&own, 1, MPI_INT, (own + 1) % size, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  REQUIRE(heard == (own + last) % size);
  MPI_Win_free(&window);
}

}  // namespace

int main(int, char** argv) {
  const Job job;
  arguments = argv;
  MPI_Comm_get_parent(&parent);
  const std::string scene = argv[1];
  if (scene == "child_fails") child_fails(argv[2]);
  if (scene == "parent_fails") parent_fails(argv[2]);
  if (scene == "send_too_late") send_too_late();
  if (scene == "send_unreceived") send_unreceived();
  if (scene == "meet_again") meet_again(std::stoi(argv[2]));
  if (scene == "outlast") outlast_communicators(argv[2] == std::string("window"));
  if (scene == "idle") MPI_Comm_disconnect(&parent);
  if (scene == "workers") hear_workers(argv[2], std::stoi(argv[3]));
  if (scene == "spawn_rounds") spawn_in_rounds(std::stoi(argv[2]));
  if (scene == "connect_rounds") connect_in_rounds(std::stoi(argv[2]));
}
