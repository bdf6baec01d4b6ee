// The sockets between jobs and between mpiexec's hosts, with both ends in one process, which decides who is slow.
#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <thread>

#include "mpiexec/spawner.hpp"
#include "mpiexec/tree/door.hpp"
#include "mpiexec/tree/link.hpp"
#include "transport/socket/links.hpp"

namespace weft::transport::socket {
namespace {

constexpr Kind message = 0, control = 200;
using Numbers = std::vector<std::uint64_t>;

// A job of one process.
struct End : Links {
  explicit End(std::uint64_t job)
      : Links(
            {job, 0}, 1, [] {}, [](Kind kind) { return kind == message; }) {}

  int introduce_over_tcp(const End& other) {
    Card card = other.own_card();
    card.address.host = 0;
    card.address.ip_addresses = {htonl(INADDR_LOOPBACK)};
    return introduce(card);
  }
  bool send(int peer, std::uint64_t number, Kind kind = message) {
    return try_send(peer, 0, kind, {number, 0}, 0, [](std::byte*) {});
  }
  void serve() {
    poll(0);
    while (const auto packet = next_packet(0)) heard.push_back(packet->header[0]);
  }

  Numbers heard;
};

template <class Step>
bool repeat_until(Step step) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(std::chrono::microseconds(200)))
    if (step()) return true;
  return false;
}

bool serve_until_heard(End& sender, End& receiver, std::size_t count) {
  return repeat_until([&] {
    sender.serve();
    receiver.serve();
    return receiver.heard.size() >= count;
  });
}

std::ptrdiff_t open_descriptors() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
}

std::vector<Descriptor> silent_callers(std::uint32_t port, std::size_t count) {
  std::vector<Descriptor> callers(count);
  for (Descriptor& caller : callers) caller = tools::call(text("127.0.0.1:{}", port));
  return callers;
}

TEST(Links, HearsEachOfACrowdOfCallers) {
  constexpr std::size_t crowd = 3 * Gate::seats;
  tools::raise_descriptor_limit(3 * crowd, "callers");
  End manager(0);
  std::list<End> workers;
  for (std::size_t i = 1; i <= crowd; ++i) {
    End& worker = workers.emplace_back(i);
    const bool is_far = i % 2 == 0 && manager.own_card().address.port != 0;
    ASSERT_TRUE(worker.send(is_far ? worker.introduce_over_tcp(manager) : worker.introduce(manager.own_card()), i));
  }
  EXPECT_TRUE(repeat_until([&] {
    manager.serve();
    for (End& worker : workers) worker.serve();
    return manager.heard.size() >= crowd;
  }));
  std::ranges::sort(manager.heard);
  for (std::size_t i = 0; i < manager.heard.size(); ++i) ASSERT_EQ(manager.heard[i], i + 1);
}

TEST(Links, SilentStrangersTakeFewDescriptorsAndKeepNobodyOut) {
  End receiver(1), sender(2);
  if (receiver.own_card().address.port == 0) GTEST_SKIP() << "this host has no network";
  const auto strangers = silent_callers(receiver.own_card().address.port, 4 * Gate::seats);
  const auto before = open_descriptors();
  sender.send(sender.introduce_over_tcp(receiver), 7);
  EXPECT_TRUE(serve_until_heard(sender, receiver, 1));
  EXPECT_LE(open_descriptors() - before, Gate::seats + 2);
}

TEST(Links, PartingGivesDescriptorsBackAndKeepsOrder) {
  End receiver(1), sender(2);
  const int peer = sender.introduce(receiver.own_card());
  const auto before = open_descriptors();
  Numbers sent;
  while (sent.size() < 100) {
    const auto bond = sender.bond_with(peer);
    if (sender.send(peer, sent.size())) sent.push_back(sent.size());
    if (sent.size() % 5 == 0) sender.part_from(1);
    sender.serve();
    receiver.serve();
  }
  EXPECT_TRUE(repeat_until([&] {
    sender.serve();
    receiver.serve();
    return open_descriptors() == before;
  }));
  EXPECT_EQ(receiver.heard, sent);
  for (const bool pins_all : {false, true}) {
    const auto pin = pins_all ? sender.pin_all() : sender.pin(peer);
    EXPECT_TRUE(sender.forget_unused().empty());
  }
  EXPECT_EQ(sender.forget_unused(), std::vector{peer});
}

TEST(Links, AMessageThatComesTooLateIsAnError) {
  for (const Kind kind : {message, control}) {
    End receiver(1), sender(2);
    const int peer = sender.introduce(receiver.own_card());
    sender.send(peer, 1);
    ASSERT_TRUE(serve_until_heard(sender, receiver, 1));
    sender.send(peer, 2, kind);
    receiver.take_leave();
    if (kind == message) {
      EXPECT_THROW(sender.serve(), Error);
      EXPECT_THROW(sender.send(peer, 3), Error);
    } else {
      sender.serve();
      EXPECT_TRUE(sender.send(peer, 3, control));
    }
    EXPECT_FALSE(sender.is_busy());
  }
}

TEST(Links, AMessageForAPeerThatDiesBeforeItAnswersIsAnError) {
  std::optional<End> receiver(1);
  End sender(2);
  sender.send(sender.introduce(receiver->own_card()), 1);
  receiver.reset();
  const auto serve = [&] {
    sender.serve();
    return !sender.is_busy();
  };
  EXPECT_THROW(repeat_until(serve), Error);
}

TEST(Connector, GivesUpWithTheWrongKey) {
  Listener listener;
  Address address = listener.address();
  ++address.key;
  Connector connector(address);
  EXPECT_THROW(repeat_until([&] { return connector.advance().is_open() || listener.admit().is_open(); }), Error);
}

TEST(Door, ASlowCallerThatStrangersHavePushedOutGetsIn) {
  tools::Door door("key");
  tools::Link caller(text("127.0.0.1:{}", door.port()), "key", 60);
  caller.send(tools::Kind::put, {"hello"});
  const auto strangers = silent_callers(door.port(), 10 * Gate::seats);
  for (int round = 0; round < 12; ++round, std::this_thread::sleep_for(Gate::patience)) ASSERT_FALSE(door.next_guest());

  std::optional<tools::Link> host;
  std::optional<tools::Message> heard;
  ASSERT_TRUE(repeat_until([&] {
    tools::Poller poller;
    caller.watch(poller);
    if (host) host->watch(poller);
    poller.wake_by(poller.now());
    poller.wait();
    if (auto guest = door.next_guest()) host.emplace(std::move(guest->socket), 60);
    if (host) heard = host->receive();
    return heard || caller.loss();
  }));
  ASSERT_TRUE(heard);
  EXPECT_EQ(heard->text(0), "hello");
}

}  // namespace
}  // namespace weft::transport::socket
