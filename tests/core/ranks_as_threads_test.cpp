// A job whose ranks are threads with one mapping of the arena, so that ThreadSanitizer sees both ends of each protocol.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <barrier>
#include <map>
#include <numeric>
#include <thread>

#include "collective/board/single_step.hpp"

// Every rank is given the first one's mapping of a segment, which stays. The sanitizer calls this before it is ready.
extern "C" [[gnu::no_sanitize_thread]] void* mmap(void* address, std::size_t size, int protection, int flags, int file,
                                                  off_t offset) {
  const auto real = reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"));
  struct stat status {};
  if (flags != (MAP_SHARED | MAP_FIXED) || fstat(file, &status) != 0)
    return real(address, size, protection, flags, file, offset);
  static std::mutex mutex;
  static std::map<std::pair<ino_t, off_t>, void*> mappings;
  const std::lock_guard lock(mutex);
  void*& mapping = mappings[{status.st_ino, offset}];
  return mapping ? mapping : mapping = real(nullptr, size, protection, MAP_SHARED, file, offset);
}
extern "C" [[gnu::no_sanitize_thread]] int munmap(void*, std::size_t) { return 0; }

namespace weft {
namespace {

using collective::Call;
using datatype::Buffer;
using Ints = std::vector<int>;

struct Meeting {
  explicit Meeting(int size) : size(size), fence(size) {}

  const int size;
  std::barrier<> fence;
  std::mutex mutex;
  std::map<std::pair<int, std::string>, std::string> values;
};

class ThreadLauncher final : public bootstrap::Launcher {
 public:
  ThreadLauncher(Meeting& meeting, int rank) : meeting_(meeting) { set_place(rank, meeting.size); }

  void put(const std::string& key, const std::string& value) override {
    const std::lock_guard lock(meeting_.mutex);
    meeting_.values[{identity().rank, key}] = value;
  }
  void fence() override { meeting_.fence.arrive_and_wait(); }
  std::string get(int rank, const std::string& key) override {
    const std::lock_guard lock(meeting_.mutex);
    return meeting_.values.at({rank, key});
  }
  std::vector<int> find_nodes() override { return Ints(meeting_.size); }
  void finalize() override {}
  void abort(int) override { std::abort(); }
  bool has_died() const override { return false; }

 private:
  Meeting& meeting_;
};

void run_job(int size, const std::function<void(collective::Team&)>& work) {
  setenv("WEFT_SHM", "on", 1);
  Meeting meeting(size);
  std::vector<std::jthread> ranks;
  ranks.reserve(size);
  for (int rank = 0; rank < size; ++rank)
    ranks.emplace_back([&, rank] {
      ThreadLauncher launcher(meeting, rank);
      messaging::Engine engine(launcher, false, false, [](const std::exception& error) { FAIL() << error.what(); });
      collective::Resources resources(engine);
      collective::Team team(resources, {}, messaging::Traffic::collective, 0, messaging::PeerList::range(0, size),
                            rank);
      work(team);
      team.run(collective::barrier);
      engine.shut_down();
      launcher.fence();
    });
}

Ints numbers_from(int first, int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

constexpr int counts[] = {0, 2, 300, 4096, 5000, 70'000};

TEST(RanksAsThreads, MessagesGoRoundARing) {
  for (const int size : {1, 2, 3, 5})
    run_job(size, [size](collective::Team& team) {
      const int rank = team.rank(), left = (rank + size - 1) % size;
      for (int round = 0; round < 300; ++round) {
        const int count = counts[round % 50 < 6 ? round % 50 : round % 3];
        const Ints sent = numbers_from(rank + round, count);
        Ints received(count);
        messaging::Send send((rank + 1) % size, {0, rank, round}, Buffer::of_all(sent));
        messaging::Receive receive({0, left, round}, Buffer::of_all(received));
        team.lane().start(send);
        if (messaging::Probed taken; !team.engine().try_receive({}, left, receive.pattern(), receive.space, taken))
          team.lane().start(receive);
        team.engine().wait({}, [&] { return send.is_done() && receive.is_done(); });
        EXPECT_TRUE(received == numbers_from(left + round, count)) << "round " << round;
        if (round % 100 == 0 && rank == 0) std::this_thread::sleep_for(std::chrono::milliseconds(8));
      }
    });
}

// Four ranks on 15 lanes want 60 of the receiver's 32 rings.
TEST(RanksAsThreads, ALateBusySenderGetsAnIdleOnesRingAndOrderIsKept) {
  constexpr int size = 4, burst = 100;
  run_job(size, [](collective::Team& team) {
    messaging::Engine& engine = team.engine();
    const auto holders_on = [&](int lane) {
      return std::ranges::count_if(engine.node().local_rank(0).rings.rings, [&](const auto& ring) {
        return ring.holder.load().is_somebody && ring.holder.load().lane == lane;
      });
    };
    for (int round = 0; round < 2 * messaging::service_lane; ++round) {
      const auto context = messaging::Context::make(9, round % messaging::service_lane);
      messaging::Lane& lane = engine.open_lane(context);
      int has_rings = 0;
      for (int tries = 0; tries < 2000 && !has_rings; ++tries) {
        for (int number = 0; number < burst; ++number) {
          messaging::Send send(0, {context.value, team.rank(), 0}, Buffer::of(number));
          lane.start(send);
          engine.wait(context, [&] { return send.is_done(); });
        }
        for (int i = 0; team.rank() == 0 && i < size * burst; ++i) {
          int number = -1;
          messaging::Receive receive({context.value, i / burst, 0}, Buffer::of(number));
          lane.start(receive);
          engine.wait(context, [&] { return receive.is_done(); });
          EXPECT_EQ(number, i % burst);
        }
        has_rings = holders_on(context.lane()) == size;
        team.run([&](Call call) { return collective::broadcast(call, Buffer::of(has_rings), 0); });
        engine.catch_up();
        if (!has_rings) std::this_thread::sleep_for(std::chrono::milliseconds(4));
      }
      EXPECT_TRUE(has_rings) << "round " << round;
    }
  });
}

TEST(RanksAsThreads, ACancelWakesTheRankAndLeavesNothingAtTheReceiver) {
  run_job(2, [](collective::Team& team) {
    messaging::Engine& engine = team.engine();
    transport::shm::Doorbell& doorbell = engine.node().local_rank(team.rank()).doorbell;
    const Ints data(70'000);
    messaging::Receive receive({0, 1 - team.rank(), 8}, Buffer());
    team.lane().start(receive);
    const std::uint32_t ticket = doorbell.arm();
    team.lane().cancel(receive);
    EXPECT_TRUE(receive.was_cancelled() && doorbell.sleep(ticket, {}));

    std::deque<messaging::Send> sends;
    for (int i = 0; i < 600; ++i)
      team.lane().start(
          sends.emplace_front(1 - team.rank(), messaging::Envelope(0, team.rank(), 9), Buffer::of_all(data)));
    for (messaging::Send& send : sends) team.lane().cancel(send);
    EXPECT_TRUE(std::ranges::all_of(sends, &messaging::Send::was_cancelled));
    engine.wait({}, [&] { return !engine.has_backlog(); });
    team.run(collective::barrier);
    engine.catch_up();
    EXPECT_EQ(team.lane().statistics().unexpected_length, 0);
  });
}

TEST(Lock, IsEnabledOnlyOnceItsUserHasLeft) {
  for (int round = 0; round < 20; ++round) {
    Lock lock(false);
    std::atomic<bool> has_entered = false;
    int count = 0;
    const auto add = [&] {
      for (int i = 0; i < 5; ++i) {
        const std::lock_guard guard(lock);
        const int before = count;
        has_entered = true;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        count = before + 1;
      }
    };
    std::thread first(add);
    spin_until([&] { return has_entered.load(); });
    Lock::enable(std::array{&lock});
    add();
    first.join();
    EXPECT_EQ(count, 10);
  }
}

// The owner never stops, so the switches catch it at every point.
TEST(Lock, ExcludesAVisitorThatEnablesAndDisablesIt) {
  Lock lock(false);
  std::atomic<bool> is_over = false;
  long count = 0, owners = 0;
  std::thread owner([&] {
    for (; !is_over; ++owners) {
      const std::lock_guard guard(lock);
      ++count;
    }
  });
  const int visits = Lock::is_quick_to_enable() ? 300 : 10;
  for (int visit = 0; visit < visits; ++visit) {
    Lock::enable(std::array{&lock});
    for (int i = 0; i < 100; ++i) {
      const std::lock_guard guard(lock);
      ++count;
    }
    lock.disable();
  }
  is_over = true;
  owner.join();
  EXPECT_EQ(count, owners + 100 * visits);
}

// In turn one rank waits at once, and another stays away until it has finished. The rest come and go.
TEST(RanksAsThreads, ProgressThreadsWorkForARankThatIsWaiting) {
  const datatype::Reducer sum{sizeof(int), find_kernel(datatype::Reduction::sum, datatype::Representation::int32)};
  for (const int size : {2, 3}) {
    std::atomic<int> rounds_finished = 0;
    run_job(size, [&](collective::Team& team) {
      messaging::Engine& engine = team.engine();
      const int rank = team.rank(), left = (rank + size - 1) % size;
      for (int round = 0; round < 24; ++round) {
        const int count = counts[round % 6];
        const Ints sent = numbers_from(rank + round, count), ones(count, 1);
        Ints received(count), result(count);
        messaging::Send send((rank + 1) % size, {0, rank, round}, Buffer::of_all(sent));
        send.is_synchronous = true;
        messaging::Receive receive({0, left, round}, Buffer::of_all(received));
        collective::Background reduction(
            team.next_nonblocking_team(),
            [&](Call call) { return collective::allreduce(call, Buffer::of_all(ones), Buffer::of_all(result), sum); },
            collective::Background::Threads::any);
        team.lane().start(receive);
        team.lane().start(send);
        reduction.start();
        engine.go_on_in_background();
        const int role = (rank + round) % size;
        while (role == 1 && rounds_finished <= round) std::this_thread::sleep_for(std::chrono::microseconds(100));
        if (role == 2) std::this_thread::sleep_for(std::chrono::microseconds(100 * round));
        engine.wait({}, [&] { return send.is_done() && receive.is_done() && reduction.is_done(); });
        if (role == 0) ++rounds_finished;
        EXPECT_TRUE(received == numbers_from(left + round, count) && result == Ints(count, size)) << "round " << round;
        team.run(collective::barrier);
      }
    });
  }
}

TEST(RanksAsThreads, CollectivesFollowEachOtherOnOneBoard) {
  const datatype::Reducer sum{sizeof(int), find_kernel(datatype::Reduction::sum, datatype::Representation::int32)};
  for (const int size : {2, 3, 18})
    run_job(size, [&](collective::Team& team) {
      for (int round = 0; round < (size < 4 ? 36 : 12); ++round) {
        const int count = counts[round % 6], root = round % size;
        Ints data = numbers_from(team.rank(), count), result(count);
        const Ints ones(count, 1);
        const Buffer input = Buffer::of_all(ones), output = Buffer::of_all(result);
        team.run([&](Call call) { return collective::broadcast(call, Buffer::of_all(data), root); });
        EXPECT_TRUE(data == numbers_from(root, count));
        if (team.rank() % 2 && collective::single_step::serves(team, input.size))
          collective::single_step::allreduce(team, input.base, output.base, input.size, sum);
        else
          team.run([&](Call call) { return collective::allreduce(call, input, output, sum); },
                   {diagnosis::Collective::allreduce, diagnosis::Signature::none, input.size});
        EXPECT_TRUE(result == Ints(count, size));
        team.run([&](Call call) { return collective::scan(call, input, output, sum, true); });
        EXPECT_TRUE(result == Ints(count, team.rank() + 1));
      }
    });
}

}  // namespace
}  // namespace weft
