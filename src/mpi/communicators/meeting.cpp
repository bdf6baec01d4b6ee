#include "mpi/communicators/meeting.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "collective/collectives.hpp"
#include "collective/exchange.hpp"
#include "messaging/job_links.hpp"
#include "mpi/error_handler.hpp"

namespace weft::mpi {
namespace {

using collective::Call;
using collective::Team;
using datatype::Buffer;
using transport::socket::Card;

struct Greeting {
  static constexpr std::uint64_t this_protocol = 0x31'74'66'65'77;

  std::uint64_t protocol;
  messaging::Context context;
  std::uint64_t job;  // zero if the members belong to several
  std::int64_t size;
};

class Delegation {
 public:
  Delegation(Team& team, int leader) : team_(team), leader_(leader) {}

  // The leader runs `action`, and all get what it has put in `result`.
  template <class Action>
  void obtain(const Buffer& result, Action action) const {
    struct {
      ErrorClass error_class;
      std::array<char, 400> message;
    } outcome{};
    try {
      if (team_.rank() == leader_) action();
    } catch (const std::exception& error) {
      outcome.error_class = describe(error).error_class();
      std::string(describe(error).what()).copy(outcome.message.data(), outcome.message.size() - 1);
    }
    share(Buffer::of(outcome));
    if (outcome.error_class != ErrorClass::success) throw Error(outcome.error_class, outcome.message.data());
    share(result);
  }

  std::vector<Card> collect(const Card& own) const {
    std::vector<Card> cards(team_.rank() == leader_ ? team_.size() : 1);
    const collective::Blocks places(Buffer::of(cards[0]), sizeof own);
    team_.run([&](Call call) { return collective::gather(call, Buffer::of(own), places, leader_); });
    return cards;
  }

 private:
  void share(const Buffer& data) const {
    team_.run([&](Call call) { return collective::broadcast(call, data, leader_); });
  }

  Team& team_;
  const int leader_;
};

collective::Task swap_with(Call call, int peer, Buffer ours, Buffer theirs) {
  collective::Exchange exchange(call);
  exchange.send(peer, ours);
  exchange.receive(peer, theirs);
  co_await exchange.finish();
}

// Of a send or a recv. Fails if the connection has ended.
std::int64_t bytes_moved(ssize_t result) {
  if (result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR))
    fail(ErrorClass::port, "the connection to the other side has ended: {}",
         result == 0 ? "it was closed" : std::strerror(errno));
  return std::max<ssize_t>(result, 0);
}

}  // namespace

// Within one job a peer's number says all. Otherwise each member's card is needed.
Meeting meet(Team& local, int leader, const std::function<Swap()>& reach) {
  messaging::Engine& engine = local.engine();
  const Delegation delegation(local, leader);
  const std::uint64_t job = engine.is_in_job(local.members()) ? engine.node().job() : 0;
  Swap swap;
  Greeting theirs{};
  delegation.obtain(Buffer::of(theirs), [&] {
    swap = reach();
    const Greeting ours{Greeting::this_protocol, engine.new_context(), job, local.size()};
    swap(Buffer::of(ours), Buffer::of(theirs));
    if (theirs.protocol != ours.protocol) fail(ErrorClass::port, "the other side does not speak Weft's protocol");
    theirs.context.value = std::min(ours.context.value, theirs.context.value);
  });

  std::vector<int> peers(theirs.size);
  std::shared_ptr<const void> pin;
  if (job != 0 && theirs.job == job) {
    delegation.obtain(Buffer::of_all(peers),
                      [&] { swap(Buffer::of_all(local.members().to_vector()), Buffer::of_all(peers)); });
  } else {
    transport::socket::Links& links = messaging::open_links(engine);
    messaging::forget_unused_jobs(engine);
    pin = links.pin_all();
    const std::vector<Card> ours = delegation.collect(links.own_card());
    std::vector<Card> cards(theirs.size);
    delegation.obtain(Buffer::of_all(cards), [&] { swap(Buffer::of_all(ours), Buffer::of_all(cards)); });
    std::ranges::transform(cards, peers.begin(), [&](const Card& card) { return links.introduce(card); });
    for (messaging::Lane* lane : engine.lanes()) lane->renew_credit(peers);
  }
  for (const int peer : peers)
    if (const auto rank = local.members().rank_of(peer)) fail(ErrorClass::comm, "rank {} is in both groups", *rank);
  return {theirs.context, messaging::PeerList(std::move(peers)), std::move(pin)};
}

Swap swap_by_messages(std::shared_ptr<Team> bridge, int peer) {
  return [bridge = std::move(bridge), peer](const Buffer& ours, const Buffer& theirs) {
    bridge->run([&](Call call) { return swap_with(call, peer, ours, theirs); });
  };
}

Swap swap_by_socket(messaging::Engine& engine, int socket) {
  return [&engine, socket](const Buffer& ours, const Buffer& theirs) {
    for (std::int64_t sent = 0, got = 0; sent < ours.size || got < theirs.size;) {
      engine.wait_a_moment_for(socket, (sent < ours.size ? POLLOUT : 0) | (got < theirs.size ? POLLIN : 0));
      if (sent < ours.size)
        sent += bytes_moved(send(socket, ours.base + sent, ours.size - sent, MSG_DONTWAIT | MSG_NOSIGNAL));
      if (got < theirs.size) got += bytes_moved(recv(socket, theirs.base + got, theirs.size - got, MSG_DONTWAIT));
    }
  };
}

}  // namespace weft::mpi
