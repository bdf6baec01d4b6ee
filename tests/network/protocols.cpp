// Usage: protocols STEP... Runs each named pattern, which drives one of the protocols' rarer paths, and checks its
// values.
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <thread>

#include "support/job.hpp"

namespace weft::test {
namespace {

constexpr int mebibyte = (1 << 20) / sizeof(int);

// Every rank sends more than its credit before any receives, which the standard does not promise to work.
void send_before_receiving(int destination, int source, bool polls) {
  constexpr int messages = 4400, count = 1000;
  Ints message(count);
  for (int number = 0; number < messages; ++number) {
    message.front() = message.back() = number;
    const int length = number % 100 == 99 ? 0 : count;
    if (!polls) {
      MPI_Send(message.data(), length, MPI_INT, destination, 0, world);
      continue;
    }
    MPI_Request request = post(MPI_Isend, message.data(), length, MPI_INT, destination, 0, world);
    for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  }
  for (int number = 0; number < messages; ++number) {
    const Ints received = receive_ints(count, source, 0);
    REQUIRE(received.front() == (number % 100 == 99 ? untouched : number) && received.back() == received.front());
  }
}

// The first message of each size stays unreceived while the pushes' tickets and the packets' numbers wrap.
void parked() {
  const Ints counts{small_count, 3'000, 20'000, large_count};
  std::vector<Ints> sent;
  Requests requests;
  for (const int count : counts)
    requests.push_back(
        post(MPI_Isend, sent.emplace_back(pattern(-rank, count)).data(), count, MPI_INT, right, 1, world));
  for (int round = 0; round < 80; ++round) {
    const int count = counts[round % 3];
    const Ints passing = pattern(rank + round, count);
    const MPI_Request request = post(MPI_Isend, passing.data(), count, MPI_INT, right, 0, world);
    REQUIRE(receive_ints(count, left, 0) == pattern(left + round, count));
    wait_for(request);
  }
  for (const int count : counts) REQUIRE(receive_ints(count, left, 1) == pattern(-left, count));
  wait_for_all(requests);
}

void exchange_with_neighbours(int seed, int count, MPI_Comm comm) {
  const Ints sent = pattern(seed + rank, count);
  const MPI_Request request = post(MPI_Isend, sent.data(), count, MPI_INT, right, 0, comm);
  REQUIRE(receive_ints(count, left, 0, comm) == pattern(seed + left, count));
  wait_for(request);
}

// Two threads send in strict turns, and then freely. Messages of each protocol are open while their lanes move.
void busy_threads() {
  constexpr int turns = 300;
  const Comm first(MPI_Comm_dup, world), second(MPI_Comm_dup, world);
  std::atomic<int> turn = 0;
  const auto work = [&](int own, MPI_Comm comm) {
    const auto count_of = [](int number) { return number % 50 == 7 ? large_count : number % 10 == 3 ? 20'000 : 2; };
    std::vector<Ints> sent;
    Requests requests;
    for (int number = 0; number < turns; ++number) {
      const Ints& data = sent.emplace_back(pattern(rank + number, count_of(number)));
      while (turn % 2 != own) sched_yield();
      requests.push_back(post(MPI_Isend, data.data(), count_of(number), MPI_INT, right, 0, comm));
      ++turn;
    }
    for (int number = 0; number < turns; ++number)
      REQUIRE(receive_ints(count_of(number), left, 0, comm) == pattern(left + number, count_of(number)));
    wait_for_all(requests);
    for (int round = 0; round < 60; ++round) exchange_with_neighbours(round, count_of(round), comm);
  };
  const std::jthread other(work, 1, MPI_Comm{second});
  work(0, first);
}

void one_thread_on_many_communicators() {
  for (int round = 0; round < 20; ++round) {
    const Comm first(MPI_Comm_dup, world), second(MPI_Comm_dup, world);
    for (int i = 0; i < 40; ++i) exchange_with_neighbours(i, small_count, i % 2 ? first : second);
  }
}

// Over TCP each endpoint listens on one socket.
void print_listeners() {
  int listeners = 0;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    int listens = 0, domain = 0;
    socklen_t size = sizeof listens;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
    getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size);
    listeners += listens && domain == AF_INET;
  }
  std::printf("%d\n", listeners);
}

void ping_pong(int* buffer, int count, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    buffer[0] = buffer[count - 1] = round % 2 == rank ? round : untouched;
    if (round % 2 == rank)
      MPI_Send(buffer, count, MPI_INT, 1 - rank, 0, world);
    else
      MPI_Recv(buffer, count, MPI_INT, 1 - rank, 0, world, MPI_STATUS_IGNORE);
    REQUIRE(buffer[0] == round && buffer[count - 1] == round);
  }
}

void from_alloc_mem(int rounds) {
  int* buffer = nullptr;
  MPI_Alloc_mem(mebibyte * sizeof(int), MPI_INFO_NULL, static_cast<void*>(&buffer));
  ping_pong(buffer, mebibyte, rounds);
  ping_pong(buffer + 5, mebibyte / 32, rounds);
  MPI_Free_mem(buffer);
}

void from_malloc(int rounds) {
  Ints buffer(mebibyte);
  ping_pong(buffer.data(), mebibyte, rounds);
}

// Shared memory is never kept registered, so a blocking sender registers it piece by piece.
void from_shared_mapping() {
  constexpr int count = 6 * mebibyte + 5;
  void* const memory = mmap(nullptr, count * sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* const buffer = static_cast<int*>(memory);
  for (int round = 0; round < 2; ++round) {
    const Ints values = pattern(round, count);
    if (rank == 0) MPI_Send(std::ranges::copy(values, buffer).out - count, count, MPI_INT, 1, 0, world);
    if (rank == 1) MPI_Recv(buffer, count, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
    REQUIRE(rank > 1 || std::ranges::equal(values, std::span(buffer, count)));
    REQUIRE(madvise(memory, count * sizeof(int), MADV_REMOVE) == 0);
  }
  munmap(memory, count * sizeof(int));
}

// Each thread is apt to get the addresses that another has just unmapped.
void mapping_threads() {
  constexpr int thread_count = 3, rounds = 40, count = 40'000;
  constexpr std::size_t size = 2 * count * sizeof(int);
  std::vector<Comm> comms;
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread)
    threads.emplace_back([thread, comm = MPI_Comm{comms.emplace_back(MPI_Comm_dup, world)}] {
      for (int round = 0; round < rounds; ++round) {
        auto* const out =
            static_cast<int*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        int* const in = out + count;
        const int seed = 1000 * round + 10 * thread + 1;
        std::fill_n(out, count, seed + rank);
        MPI_Sendrecv(out, count, MPI_INT, right, 0, in, count, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
        REQUIRE(std::count(in, in + count, seed + left) == count);
        REQUIRE(syscall(SYS_munmap, out, size) == 0);
      }
    });
}

// Rank 1 waits until rank 0 has stopped itself, and wakes it after `meanwhile`. Both must be on one machine.
void while_first_is_stopped(const std::function<void()>& before, const std::function<void()>& meanwhile) {
  int pid = getpid();
  MPI_Bcast(&pid, 1, MPI_INT, 0, world);
  MPI_Barrier(world);
  if (rank == 0) {
    before();
    raise(SIGSTOP);
    return;
  }
  for (std::string state; state != "T"; sleep_milliseconds(1))
    std::ifstream("/proc/" + std::to_string(pid) + "/stat") >> state >> state >> state;
  meanwhile();
  kill(pid, SIGCONT);
}

void from_stopped_sender() {
  const Ints sent = pattern(7, 4 * mebibyte);
  MPI_Request request = MPI_REQUEST_NULL;
  while_first_is_stopped([&] { request = post(MPI_Isend, sent.data(), 4 * mebibyte, MPI_INT, 1, 0, world); },
                         [&] { REQUIRE(receive_ints(4 * mebibyte, 0, 0) == sent); });
  wait_for(request);
}

// As at a debugger's breakpoint, for longer than a WEFT_HOST_TIMEOUT of 1.
void to_stopped_receiver() {
  while_first_is_stopped([] {},
                         [] {
                           send_pattern(3, small_count, 0, 0);
                           sleep_milliseconds(2000);
                         });
  if (rank == 0) REQUIRE(receive_ints(small_count, 1, 0) == pattern(3, small_count));
}

// Says so when the ranks are connected, and goes on for a minute.
void until_link_is_cut() {
  for (int round = 0; round < 6000; ++round) {
    exchange_with_neighbours(round, small_count, world);
    if (round == 1 && rank == 0) std::puts("connected");
    std::fflush(stdout);
    sleep_milliseconds(10);
  }
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  using namespace weft::test;
  const std::map<std::string, std::function<void()>> steps{
      {"unsafe_sends", [] { send_before_receiving(right, left, false); }},
      {"unsafe_polled_sends", [] { send_before_receiving(left, right, true); }},
      {"parked", parked},
      {"busy_threads", busy_threads},
      {"one_thread", one_thread_on_many_communicators},
      {"print_listeners", print_listeners},
      {"alloc_mem_2", [] { from_alloc_mem(2); }},
      {"alloc_mem_40", [] { from_alloc_mem(40); }},
      {"malloc_2", [] { from_malloc(2); }},
      {"malloc_40", [] { from_malloc(40); }},
      {"shared_mapping", from_shared_mapping},
      {"mapping_threads", mapping_threads},
      {"stopped_sender", from_stopped_sender},
      {"stopped_receiver", to_stopped_receiver},
      {"until_link_is_cut", until_link_is_cut},
  };
  ask(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_MULTIPLE);
  locate_in_world();
  for (const std::string& name : std::vector<std::string>(argv + 1, argv + argc)) steps.at(name)();
  MPI_Finalize();
}
