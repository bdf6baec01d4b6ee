// Usage: buffered_sends COUNT. Rank 0 sends to rank 1, which leaves some messages waiting while it takes later ones.
#include "jobs/heap.hpp"
#include "support/job.hpp"

using namespace weft::test;

namespace {

enum Tag { parked, passing, answer };

void bsend(int seed, int count, int tag) { MPI_Bsend(pattern(seed, count).data(), count, MPI_INT, 1, tag, world); }

void detach() {
  void* address = nullptr;
  ask(MPI_Buffer_detach, &address);
}

void receive(int first_seed, int messages, int count, int tag) {
  for (int seed = first_seed; seed < first_seed + messages; ++seed)
    REQUIRE(receive_ints(count, 0, tag) == pattern(seed, count));
}

// Rank 1 takes each passing message before the next is sent, and the parked ones last.
void pass_parked(int parked_messages, int parked_count, int passing_messages, int passing_count,
                 const std::function<void()>& check) {
  for (int seed = 0; rank == 0 && seed < parked_messages; ++seed) bsend(seed, parked_count, parked);
  for (int seed = 0; seed < passing_messages; ++seed) {
    rank == 0 ? bsend(seed, passing_count, passing) : receive(seed, 1, passing_count, passing);
    rank == 0 ? static_cast<void>(receive_ints(0, 1, answer)) : send_pattern(0, 0, 0, answer);
  }
  if (rank == 0) check();
  MPI_Barrier(world);
  if (rank == 1) receive(0, parked_messages, parked_count, parked);
}

void automatic_buffer_keeps_only_what_waits() {
  constexpr int messages = 50;
  constexpr long most_kept = 8 << 20;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  // The network takes its own buffers at the first large message.
  pass_parked(1, large_count, 2, large_count, [] {});
  const long before = heap_bytes();
  pass_parked(1, large_count, messages, large_count, [&] { REQUIRE(heap_bytes() - before < most_kept); });

  // A burst, after which no send comes to tidy up.
  for (int seed = 0; rank == 0 && seed <= messages; ++seed) bsend(seed, large_count, seed == 0 ? parked : passing);
  MPI_Barrier(world);
  if (rank == 1) receive(1, messages, large_count, passing);
  for (int round = 0; rank == 0 && round < 30'000 && heap_bytes() - before >= most_kept; ++round) {
    message_waits(answer);
    sleep_milliseconds(1);
  }
  if (rank == 0) REQUIRE(heap_bytes() - before < most_kept);
  MPI_Barrier(world);
  if (rank == 1) receive(0, 1, large_count, parked);
  detach();
}

// The buffer has room for the parked messages and two more. They are too large to leave unasked.
void full_buffer_finds_room(int messages) {
  constexpr int count = 17'000;
  const MPI_Count size = (messages + MPI_Count{2}) * (count * sizeof(int) + MPI_BSEND_OVERHEAD);
  void* const buffer = std::malloc(size);
  MPI_Buffer_attach_c(buffer, size);
  pass_parked(messages, count, messages, count, [] {});
  void* address = nullptr;
  ask<MPI_Count>(MPI_Buffer_detach_c, &address);
  std::free(buffer);
}

}  // namespace

int main(int, char** argv) {
  const Job job;
  automatic_buffer_keeps_only_what_waits();
  full_buffer_finds_room(std::stoi(argv[1]));
}
