// What each kind of call does after a revocation, or after the last rank has been killed. The argument names the scene.
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <map>
#include <string>

#include "support/arena.hpp"
#include "tolerant_job.hpp"

namespace weft::test {
namespace {

constexpr int large = 1 << 20;
const char* program = nullptr;

int victim() { return ranks - 1; }

// Once all have left what came before.
void lose_victim(MPI_Comm comm) {
  int flag = 1;
  MPIX_Comm_agree(comm, &flag);
  if (rank == victim()) raise(SIGKILL);
}

void check_sum_of_ranks(MPI_Comm comm, int count) {
  int sum = rank_in(comm);
  CHECK(size_of(comm) == count && MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
  CHECK(sum == count * (count - 1) / 2);
}

// Only rank 1 still holds the communicator and waits, so the news must pass those that have freed it.
void revoke_past_freed() {
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD);
  const int revoker = std::min(2, ranks - 1);
  if (rank != 1 && rank != revoker) MPI_Comm_free(&comm);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == revoker) MPIX_Comm_revoke(comm);
  if (rank == 1) CHECK(MPI_Recv(nullptr, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
  MPI_Barrier(MPI_COMM_WORLD);
}

void agree_between_groups() {
  MPI_Comm half = MPI_COMM_NULL, inter = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter);
  MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
  if (rank == 1) MPIX_Comm_revoke(inter);
  CHECK(MPI_Barrier(inter) == MPIX_ERR_REVOKED);
  int flag = 1 << rank % 2;
  CHECK(MPIX_Comm_agree(inter, &flag) == MPI_SUCCESS && flag == 2 >> rank % 2);
  shrink(inter);
  CHECK(MPI_Barrier(inter) == MPI_SUCCESS);
  check_sum_of_ranks(half, (ranks + 1 - rank % 2) / 2);
}

void revocation() {
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD);
  std::vector<char> out(large), in(large);
  std::array<MPI_Request, 3> requests{};
  MPI_Issend(out.data(), large, MPI_CHAR, (rank + 1) % ranks, 1, comm, requests.data());
  MPI_Irecv(in.data(), large, MPI_CHAR, MPI_ANY_SOURCE, 2, comm, &requests[1]);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) MPIX_Comm_revoke(comm);
  MPI_Ibarrier(comm, &requests[2]);
  for (MPI_Request& request : requests) CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
  int flag = 0;
  CHECK(MPIX_Comm_is_revoked(comm, &flag) == MPI_SUCCESS && flag);
  CHECK(MPI_Send(&flag, 1, MPI_INT, 0, 0, comm) == MPIX_ERR_REVOKED);
  CHECK(MPI_Probe(0, 9, comm, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
  CHECK(MPI_Bcast(&flag, 1, MPI_INT, 0, comm) == MPIX_ERR_REVOKED);

  std::array flags{~(1 << rank), 5};
  MPI_Comm survivors = MPI_COMM_NULL;
  for (const int i : {0, 1}) MPIX_Comm_iagree(comm, &flags[i], &requests[i]);
  MPIX_Comm_ishrink(comm, &survivors, &requests[2]);
  CHECK(MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS);
  CHECK(flags[0] == -(1 << ranks) && flags[1] == 5);
  check_sum_of_ranks(survivors, ranks);
  if (ranks > 1) revoke_past_freed();
  if (ranks > 1) agree_between_groups();

  int unused = 0;
  MPIX_Comm_agree(MPI_COMM_WORLD, &unused);
  if (rank == victim()) MPIX_Comm_revoke(MPI_COMM_WORLD);
}

void messages() {
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD);
  std::vector<char> data(large);
  int value = 0, *is_tolerant = nullptr;
  CHECK(MPI_Comm_get_attr(comm, MPIX_FT, &is_tolerant, &value) == MPI_SUCCESS && value && *is_tolerant);
  MPI_Request unanswered = MPI_REQUEST_NULL, from_any = MPI_REQUEST_NULL, in_parts = MPI_REQUEST_NULL;
  MPI_Isend(data.data(), large, MPI_CHAR, victim(), 1, comm, &unanswered);
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, &from_any);
  std::array<int, 2> parts{};
  MPI_Precv_init(parts.data(), 2, 1, MPI_INT, victim(), 3, comm, MPI_INFO_NULL, &in_parts);
  MPI_Start(&in_parts);
  lose_victim(comm);

  CHECK(MPI_Recv(&value, 1, MPI_INT, victim(), 4, comm, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Ssend(&value, 1, MPI_INT, victim(), 4, comm) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Probe(MPI_ANY_SOURCE, 4, comm, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Wait(&in_parts, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  // Sockets take so much unasked.
  const int sent = MPI_Wait(&unanswered, MPI_STATUS_IGNORE);
  CHECK(sent == MPIX_ERR_PROC_FAILED || (sent == MPI_SUCCESS && std::getenv("WEFT_SHM")));
  CHECK(MPI_Wait(&from_any, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING && from_any != MPI_REQUEST_NULL);

  int flag = 3, count = 0, failed_rank = 0;
  CHECK(MPIX_Comm_agree(comm, &flag) == MPIX_ERR_PROC_FAILED && flag == 3);
  MPI_Group failed = MPI_GROUP_NULL, all = MPI_GROUP_NULL;
  MPIX_Comm_get_failed(comm, &failed);
  MPI_Comm_group(comm, &all);
  MPI_Group_translate_ranks(failed, 1, &count, all, &failed_rank);
  CHECK(failed_rank == victim() && MPIX_Comm_ack_failed(comm, ranks, &count) == MPI_SUCCESS && count == 1);
  CHECK(MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS);
  CHECK(MPI_Send(&rank, 1, MPI_INT, (rank + 1) % victim(), 2, comm) == MPI_SUCCESS);
  CHECK(MPI_Wait(&from_any, MPI_STATUS_IGNORE) == MPI_SUCCESS && (value + 1) % victim() == rank);
}

void collectives() {
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD), apart = MPI_COMM_NULL, copy = MPI_COMM_NULL;
  MPI_Comm_split(comm, rank == victim(), 0, &apart);
  std::vector<int> data(large);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != victim()) MPI_Iallreduce(MPI_IN_PLACE, data.data(), large, MPI_INT, MPI_SUM, comm, &request);
  MPI_Barrier(comm);
  lose_victim(comm);
  CHECK(MPI_Barrier(comm) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Comm_dup(comm, &copy) == MPIX_ERR_PROC_FAILED);
  check_sum_of_ranks(apart, ranks - 1);
  shrink(comm);
  check_sum_of_ranks(comm, ranks - 1);
}

void windows() {
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD);
  int own = 0, one = 1;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, comm, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (rank == victim()) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  lose_victim(comm);
  CHECK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window) == MPIX_ERR_PROC_FAILED);
  MPI_Win_lock(MPI_LOCK_SHARED, victim(), MPI_MODE_NOCHECK, window);
  const int accessed = MPI_Accumulate(&one, 1, MPI_INT, victim(), 0, 1, MPI_INT, MPI_SUM, window);
  CHECK(MPI_Win_unlock(victim(), window) == MPIX_ERR_PROC_FAILED || accessed == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Win_fence(0, window) == MPIX_ERR_PROC_FAILED);
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(comm, &all);
  MPI_Win_post(all, 0, window);
  CHECK(MPI_Win_wait(window) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_Win_free(&window) == MPIX_ERR_PROC_FAILED && window == MPI_WIN_NULL);

  shrink(comm);
  MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, comm, &window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_unlock(0, window);
  MPI_Win_free(&window);
  CHECK(own == (rank == 0 ? ranks - 1 : 0));
}

// A survivor's part stays whole until it has freed the window itself.
void window_memory() {
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD);
  constexpr int count = 4 * large;
  const long before = arena_bytes();
  MPI_Barrier(comm);
  int* own = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(count * sizeof(int), 1, MPI_INFO_NULL, comm, &own, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  std::fill_n(own, count, rank + 1);
  lose_victim(comm);
  CHECK(MPI_Win_fence(0, window) == MPIX_ERR_PROC_FAILED);
  shrink(comm);
  for (int turn = 0; turn < size_of(comm); ++turn) {
    if (turn == rank) {
      CHECK(std::count(own, own + count, rank + 1) == count);
      CHECK(MPI_Win_free(&window) == MPIX_ERR_PROC_FAILED);
    }
    MPI_Barrier(comm);
  }
  CHECK(arena_bytes() - before < count * long{sizeof(int)} / 2);
}

void files() {
  MPI_Comm comm = tolerant_copy_of(MPI_COMM_WORLD);
  int number = getpid();
  MPI_Bcast(&number, 1, MPI_INT, 0, comm);
  const std::string name = "failure-" + std::to_string(number);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(comm, name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at(file, rank * MPI_Offset{sizeof rank}, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  lose_victim(comm);
  CHECK(MPI_File_sync(file) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  CHECK(MPI_File_close(&file) == MPIX_ERR_PROC_FAILED);

  shrink(comm);
  MPI_File_open(comm, name.c_str(), MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_File_read_at_all(file, victim() * MPI_Offset{sizeof rank}, &number, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK(number == victim() && MPI_File_close(&file) == MPI_SUCCESS);
}

MPI_Comm merged_with(MPI_Comm inter, bool is_high) {
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
  CHECK(MPI_Intercomm_merge(inter, is_high, &merged) == MPI_SUCCESS);
  return merged;
}

// Of two replacements, the second fails too, and then the rank that has spawned them.
void replacement() {
  MPI_Comm comm = MPI_COMM_NULL, inter = MPI_COMM_NULL;
  MPI_Comm_get_parent(&inter);
  const bool is_spawned = inter != MPI_COMM_NULL;
  if (!is_spawned) {
    comm = tolerant_copy_of(MPI_COMM_WORLD);
    lose_victim(comm);
    shrink(comm);
    std::array<const char*, 2> arguments{"replacement"};
    CHECK(MPI_Comm_spawn(program, const_cast<char**>(arguments.data()), 2, MPI_INFO_NULL, 0, comm, &inter,
                         MPI_ERRCODES_IGNORE) == MPI_SUCCESS);
  }
  comm = merged_with(inter, is_spawned);
  for (int count = size_of(comm), doomed = count - 1, round = 0; round < 2 && count > 2; ++round, doomed = 0) {
    check_sum_of_ranks(comm, count);
    int flag = 1;
    MPIX_Comm_agree(comm, &flag);
    if (rank_in(comm) == doomed) raise(SIGKILL);
    CHECK(MPI_Barrier(comm) == MPIX_ERR_PROC_FAILED);
    shrink(comm);
    check_sum_of_ranks(comm, --count);
  }
}

}  // namespace
}  // namespace weft::test

int main(int, char** arguments) {
  using namespace weft::test;
  const std::map<std::string, std::function<void()>> scenes{
      {"revocation", revocation},       {"messages", messages}, {"collectives", collectives}, {"windows", windows},
      {"window_memory", window_memory}, {"files", files},       {"replacement", replacement}};
  const Job job;
  program = arguments[0];
  scenes.at(arguments[1])();
}
