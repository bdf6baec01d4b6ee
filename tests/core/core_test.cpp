// The shared structures below MPI, under more contention than a job of a few ranks gives them.
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <random>
#include <thread>

#include "base/error.hpp"
#include "memory/arena.hpp"
#include "messaging/matcher.hpp"
#include "messaging/protocol.hpp"
#include "transport/shm/channel.hpp"

namespace weft {
namespace {

using memory::Arena;
using messaging::Envelope;
using transport::shm::Channel;

template <class Work>
std::vector<std::jthread> in_threads(int count, Work work) {
  std::vector<std::jthread> threads(count);
  for (int i = 0; i < count; ++i) threads[i] = std::jthread(work, i);
  return threads;
}

TEST(Arena, BlocksNeverOverlapWhileSeveralMappingsAllocateAndFree) {
  const Descriptor file = Arena::create(64);
  in_threads(4, [&](int thread) {
    Arena arena{Descriptor(dup(file.number()))};
    std::mt19937 random(thread);
    std::deque<std::pair<memory::Offset, std::size_t>> held;
    for (int i = 0; i < 5000; ++i) {
      const std::size_t size = 1 + random() % (i % 500 == 0 ? 6'000'000 : 2000);
      char* bytes = arena.at<char>(held.emplace_back(arena.allocate_zeroed(size), size).first);
      ASSERT_EQ(bytes[0] | bytes[size - 1], 0);
      std::memset(bytes, 1 + thread, size);
      if (held.size() < 50) continue;
      bytes = arena.at<char>(held.front().first);
      ASSERT_TRUE(bytes[0] == 1 + thread && std::memcmp(bytes, bytes + 1, held.front().second - 1) == 0);
      arena.free(held.front().first, held.front().second);
      held.pop_front();
    }
  });
}

TEST(Arena, RefusesWhatCannotExist) {
  Arena arena(Arena::create(64));
  EXPECT_THROW(arena.allocate(SIZE_MAX), Error);
}

TEST(Arena, GoesOnAfterABlockThatAddressSpaceCannotHold) {
  Arena arena(Arena::create(64));
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  // AddressSanitizer has terabytes mapped already.
  constexpr rlim_t room = rlim_t{16} << 30;
  rlim_t pages_mapped = 0;
  std::ifstream("/proc/self/statm") >> pages_mapped;
  const rlimit tight{pages_mapped * getpagesize() + room, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  rlimit granted{};
  getrlimit(RLIMIT_AS, &granted);
  if (granted.rlim_cur != tight.rlim_cur) GTEST_SKIP() << "the limit was ignored, as qemu does";
  EXPECT_THROW(arena.reserve(room), Error);
  EXPECT_EQ(*arena.at<char>(arena.allocate_zeroed(64)), 0);
  setrlimit(RLIMIT_AS, &before);
}

// More packets than a 16-bit stamp can number, of every length that the two kinds of placement allow.
void expect_order_and_bytes(int writers) {
  constexpr std::uint64_t packets = 70'000;
  const auto length_of = [](std::uint64_t number) {
    return number % 101 == 0 ? number % (Channel::largest_payload + 1) : number % 90;
  };
  const auto channel = std::make_unique<Channel>();
  const auto threads = in_threads(writers, [&](int sender) {
    transport::shm::ChannelWriter writer(channel.get(), writers > 1);
    for (std::uint64_t number = 0; number < packets; ++number) {
      const auto fill = [&](std::byte* payload) { std::memset(payload, static_cast<int>(number), length_of(number)); };
      while (!writer.try_write(sender, 0, {number}, length_of(number), fill)) sched_yield();
    }
  });
  transport::shm::ChannelReader reader;
  reader.open(channel.get());
  std::vector<std::uint64_t> next(writers);
  int wrong = 0;
  for (std::uint64_t i = 0; i < packets * writers; ++i) {
    while (!reader.has_packet()) sched_yield();
    reader.read([&](const transport::Packet& packet) {
      const std::uint64_t number = next[packet.peer]++;
      const auto intact = std::count(packet.payload, packet.payload + packet.length, static_cast<std::byte>(number));
      wrong += packet.header[0] != number || intact != static_cast<std::int64_t>(length_of(number));
      return true;
    });
  }
  EXPECT_EQ(wrong, 0);
}

TEST(Channel, ARingKeepsOrderAndBytes) { expect_order_and_bytes(1); }
TEST(Channel, AnInboxKeepsEachWritersOrderAndBytes) { expect_order_and_bytes(4); }

bool matches(Envelope pattern, Envelope message) {
  return pattern.context == message.context &&
         (pattern.source() == messaging::any || pattern.source() == message.source()) &&
         (pattern.tag() == messaging::any || pattern.tag() == message.tag());
}

TEST(Matcher, AgreesWithTwoPlainLists) {
  for (const int tags : {2, 300}) {
    std::mt19937 random(tags);
    const auto pick = [&](int count, bool may_be_wild) {
      return may_be_wild && random() % 20 == 0 ? messaging::any : static_cast<int>(random() % count);
    };
    messaging::Matcher matcher;
    std::deque<messaging::Receive> receives;
    std::vector<messaging::Receive*> posted;
    std::vector<std::pair<Envelope, int>> arrived;
    for (int step = 0; step < 6000; ++step) {
      const bool is_receive = random() % 10 < (step / 1000 % 2 == 0 ? 1U : 9U);
      const Envelope envelope(random() % 2, pick(3, is_receive), pick(tags, is_receive));
      if (is_receive) {
        const auto oldest =
            std::find_if(arrived.begin(), arrived.end(), [&](auto entry) { return matches(envelope, entry.first); });
        messaging::Arrival* found = matcher.find_arrival(envelope);
        ASSERT_EQ(found ? found->packet.payload_as<int>() : -1, oldest == arrived.end() ? -1 : oldest->second);
        if (found) {
          matcher.take(*found);
          arrived.erase(oldest);
        } else {
          matcher.post(*posted.emplace_back(&receives.emplace_back(envelope, datatype::Buffer())));
        }
        continue;
      }
      const auto oldest = std::find_if(posted.begin(), posted.end(),
                                       [&](auto receive) { return matches(receive->pattern(), envelope); });
      messaging::Receive* found = matcher.find_posted(envelope);
      ASSERT_EQ(found, oldest == posted.end() ? nullptr : *oldest);
      if (found) {
        matcher.remove(*found);
        posted.erase(oldest);
      } else {
        matcher.keep(messaging::Arrival::copy_of(
            {0, 0, messaging::to_header(envelope), reinterpret_cast<std::byte*>(&step), sizeof step}));
        arrived.emplace_back(envelope, step);
      }
    }
  }
}

}  // namespace
}  // namespace weft
