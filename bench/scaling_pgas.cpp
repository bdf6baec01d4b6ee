// How the time grows with the number of UPC++'s outstanding operations or live objects of each kind.
#include <deque>
#include <upcxx/upcxx.hpp>
#include <vector>

#include "scaling.h"

static double largest_of_all_ranks(double value) { return upcxx::reduce_all(value, upcxx::op_fast_max).wait(); }

namespace {

using upcxx::future;
using upcxx::operation_cx;
using upcxx::promise;

constexpr int flood = 100000, many = 10000, some = 2000;

int next_rank, calls;
upcxx::global_ptr<long> cells;  // of the next rank

// `start(i, completion)` begins one operation.
template <class Start>
void with_promise(int count, Start start) {
  const promise<> all;
  for (int i = 0; i < count; ++i) start(i, operation_cx::as_promise(all));
  all.finalize().wait();
}

// `start(i)` gives a future of i.
template <class Start>
void with_futures(int count, Start start) {
  future<> all = upcxx::make_future();
  for (int i = 0; i < count; ++i)
    all = upcxx::when_all(all, start(i).then([i](long got) { UPCXX_ASSERT_ALWAYS(got == i); }));
  all.wait();
}

void await_calls(int count) {
  while (calls < count) upcxx::progress();  // NOLINT(bugprone-infinite-loop): it runs them
  calls -= count;
}

int own_share(int count) { return upcxx::rank_me() == 0 ? count : 0; }

void rpcs(int count) {
  with_promise(count, [](int, auto done) { upcxx::rpc(next_rank, done, [] {}); });
}

void rpcs_from_one(int count) { rpcs(own_share(count)); }

void rpcs_with_results(int count) {
  with_futures(count, [](int i) {
    return upcxx::rpc(
        next_rank, [](int value) { return value; }, i);
  });
}

void rpcs_without_reply(int count) {
  for (int i = 0; i < count; ++i) upcxx::rpc_ff(next_rank, [] { ++calls; });
  await_calls(count);
}

void large_rpcs(int count) {
  const std::vector<char> bytes(20000);
  const auto call = [](upcxx::view<char>) {};
  with_promise(own_share(count), [&](int, auto done) { upcxx::rpc(next_rank, done, call, upcxx::make_view(bytes)); });
}

void rputs(int count) {
  with_promise(count, [](long i, auto done) { upcxx::rput(i, cells + i, done); });
}

void rputs_with_calls(int count) {
  for (long i = 0; i < count; ++i) upcxx::rput(i, cells + i, upcxx::remote_cx::as_rpc([] { ++calls; }));
  await_calls(count);
}

void rgets(int count) {
  with_futures(count, [](int i) { return upcxx::rget(cells + i); });
}

void atomics(int count) {
  upcxx::atomic_domain<long> domain({upcxx::atomic_op::fetch_max});
  with_futures(count, [&](long i) { return domain.fetch_max(cells + i, i, std::memory_order_relaxed); });
  domain.destroy();
}

void lpcs(int count) {
  with_futures(count, [](int i) { return upcxx::master_persona().lpc([i] { return i; }); });
}

void dist_objects(int count) {
  std::deque<upcxx::dist_object<int>> objects;
  with_futures(count, [&](int i) { return objects.emplace_back(i).fetch(next_rank); });
  upcxx::barrier();
}

void reductions(int count) {
  with_futures(count, [](int i) { return upcxx::reduce_all(i, upcxx::op_fast_max); });
}

void broadcasts(int count) {
  with_futures(count, [](int i) { return upcxx::broadcast(i, 0); });
}

void barriers(int count) {
  with_promise(count, [](int, auto done) { upcxx::barrier_async(upcxx::world(), done); });
}

void teams(int count) {
  std::deque<upcxx::team> all;
  for (int i = 0; i < count; ++i) all.push_back(upcxx::world().split(0, 0));
  with_futures(count, [&](int i) { return upcxx::reduce_all(i, upcxx::op_fast_max, all[i]); });
  for (upcxx::team& team : all) team.destroy();
}

// The second half must pass the holes that the first has left.
void allocations(int count) {
  std::vector<upcxx::global_ptr<char>> blocks(count);
  for (auto& block : blocks) block = upcxx::allocate<char>(64);
  for (int i = 0; i < count; i += 2) upcxx::deallocate(blocks[i]);
  for (int i = 0; i < count; i += 2) blocks[i] = upcxx::allocate<char>(200);
  for (const auto block : blocks) upcxx::deallocate(block);
}

constexpr Kind kinds[] = {
    {"RPCs, from one rank", flood, rpcs_from_one},
    {"RPCs, from all ranks", flood, rpcs},
    {"RPCs, with results and when_all", flood, rpcs_with_results},
    {"RPCs, without a reply", flood, rpcs_without_reply},
    {"RPCs, large", some, large_rpcs},
    {"rputs", many, rputs},
    {"rputs, each with an RPC", many, rputs_with_calls},
    {"rgets", many, rgets},
    {"atomics", many, atomics},
    {"LPCs", many, lpcs},
    {"dist_objects", many, dist_objects},
    {"collectives, reduce_all", some, reductions},
    {"collectives, broadcast", some, broadcasts},
    {"collectives, barrier_async", some, barriers},
    {"collectives, a team for each", some, teams},
    {"live shared allocations", many, allocations},
};

}  // namespace

int main(int argc, char** argv) {
  upcxx::init();
  const bool is_first = upcxx::rank_me() == 0;
  next_rank = (upcxx::rank_me() + 1) % upcxx::rank_n();
  const upcxx::dist_object<upcxx::global_ptr<long>> own(upcxx::new_array<long>(10 * many));
  for (long i = 0; i < 10 * many; ++i) own->local()[i] = i;
  cells = own.fetch(next_rank).wait();
  const int slow = time_kinds(kinds, std::size(kinds), argc, argv, is_first);
  upcxx::finalize();
  return is_first && slow > 0;
}
