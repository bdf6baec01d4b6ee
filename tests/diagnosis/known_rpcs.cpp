// Rank 0 waits for three RPCs, in each of which rank 1 sleeps for 0.2 s.
#include <unistd.h>

#include <upcxx/upcxx.hpp>

int main() {
  upcxx::init();
  for (int round = 0; round < 3 && upcxx::rank_me() == 0; ++round) {
    const auto answer = upcxx::rpc(1, [] { usleep(200000); });
    answer.wait();
  }
  upcxx::barrier();
  upcxx::finalize();
}
