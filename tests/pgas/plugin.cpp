// A library that ranks open while they run, each at an address of its own.
#include <upcxx/upcxx.hpp>

extern "C" int plugin_triple(int value) { return 3 * value; }

extern "C" int plugin_rank_of(int rank) {
  return upcxx::rpc(rank, [] { return upcxx::rank_me(); }).wait();
}
