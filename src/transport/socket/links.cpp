#include "transport/socket/links.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <mutex>

#include "base/error.hpp"

namespace weft::transport::socket {
namespace {

constexpr std::size_t most_unsent = 128 * 1024;
constexpr int greeting_lane = -1, farewell_lane = -2;

}  // namespace

// A connection starts with a greeting, whose payload is the sender's card, and ends with a farewell.
struct Links::Frame {
  std::int16_t lane;
  std::uint16_t kind;
  std::uint32_t length;
  Header header;
};

Links::Links(Name self, int first_peer, std::function<void()> ask_for_poll)
    : self_(self), first_peer_(first_peer), ask_for_poll_(std::move(ask_for_poll)) {
  events_.add(listener_.descriptor());
}

int Links::introduce(const Card& card) {
  const std::lock_guard lock(lock_);
  return number_of(card);
}

int Links::number_of(const Card& card) {
  if (card.name.job == self_.job) return static_cast<int>(card.name.rank);
  const auto [entry, is_new] = numbers_.try_emplace(card.name, first_peer_ + std::ssize(peers_));
  if (is_new) peers_.push_back({card});
  return entry->second;
}

Name Links::name_of(int peer) {
  const std::lock_guard lock(lock_);
  return peer_at(peer).card.name;
}

std::shared_ptr<const void> Links::bond_with(int peer) {
  const std::lock_guard lock(lock_);
  std::weak_ptr<const void>& known = bonds_[peer_at(peer).card.name.job];
  std::shared_ptr<const void> bond = known.lock();
  if (!bond) known = bond = std::make_shared<char>();
  return bond;
}

bool Links::try_send(int peer, int lane, Kind kind, const Header& header, std::int64_t length,
                     const std::function<void(std::byte*)>& fill) {
  const std::lock_guard lock(lock_);
  Peer& to = peer_at(peer);
  if (!to.socket.is_open() && !to.is_gone) connect(to);
  if (to.is_gone) return true;
  if (to.unsent.size() > most_unsent) return false;
  fill(append(to, {static_cast<std::int16_t>(lane), kind, static_cast<std::uint32_t>(length), header}));
  send_soon(to);
  return true;
}

// If a peer that has called is no longer there, its own connection tells whether that is a failure.
void Links::connect(Peer& peer) try {
  peer.socket = connect_to(peer.card.address);
  const Card card = own_card();
  std::memcpy(append(peer, {greeting_lane, 0, sizeof card}), &card, sizeof card);
} catch (const Error& error) {
  peer.has_called&& error.error_class() == ErrorClass::proc_aborted ? forget(peer) : lose(peer, error.what());
}

std::byte* Links::append(Peer& peer, const Frame& frame) {
  const std::size_t start = peer.unsent.size();
  peer.unsent.resize(start + sizeof frame + frame.length);
  std::memcpy(&peer.unsent[start], &frame, sizeof frame);
  return peer.unsent.data() + start + sizeof frame;
}

// Returns whether nothing is left. A peer that has closed its end wants nothing more.
bool Links::flush(Peer& peer) {
  const ssize_t sent = send(peer.socket.number(), peer.unsent.data(), peer.unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  peer.unsent.erase(peer.unsent.begin(), sent < 0 ? peer.unsent.end() : peer.unsent.begin() + sent);
  return peer.unsent.empty();
}

void Links::send_soon(Peer& peer) {
  if (flush(peer) || std::ranges::count(backlogged_, &peer) > 0) return;
  backlogged_.push_back(&peer);
  is_busy_ = true;
  ask_for_poll_();
}

bool Links::poll(int lane) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock) return false;
  std::erase_if(backlogged_, [](Peer* peer) { return flush(*peer); });
  is_busy_ = !backlogged_.empty();
  for (const int number : events_.ready(0)) {
    if (number != listener_.descriptor()) {
      if (hear(callers_.at(number))) continue;
      events_.remove(number);
      callers_.erase(number);
    } else if (Descriptor socket = listener_.admit(); socket.is_open()) {
      events_.add(socket.number());
      Caller& caller = callers_[socket.number()];
      caller.socket = std::move(socket);
    }
  }
  return !queues_[lane].empty();
}

// Returns whether the connection goes on.
bool Links::hear(Caller& caller) {
  const ssize_t length = recv(caller.socket.number(), scratch_.data(), scratch_.size(), 0);
  if (length < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  if (length > 0) {
    caller.unread.insert(caller.unread.end(), scratch_.begin(), scratch_.begin() + length);
    take_frames(caller);
  } else if (caller.peer >= 0 && !caller.has_taken_leave) {
    lose(peer_at(caller.peer), "it ended without calling MPI_Finalize");
  }
  return length > 0;
}

void Links::take_frames(Caller& caller) {
  auto next = caller.unread.begin();
  for (Frame frame; caller.unread.end() - next >= std::ptrdiff_t{sizeof frame}; next += sizeof frame + frame.length) {
    std::memcpy(&frame, &*next, sizeof frame);
    const auto payload = next + sizeof frame;
    if (caller.unread.end() - payload < frame.length) break;
    if (frame.lane == greeting_lane) {
      Card card;
      std::memcpy(&card, &*payload, sizeof card);
      caller.peer = number_of(card);
      peer_at(caller.peer).has_called = true;
    } else if (frame.lane == farewell_lane) {
      caller.has_taken_leave = true;
      forget(peer_at(caller.peer));
    } else {
      queues_.at(frame.lane)
          .push_back({{caller.peer, static_cast<Kind>(frame.kind), frame.header, nullptr, frame.length},
                      {payload, payload + frame.length}});
    }
  }
  caller.unread.erase(caller.unread.begin(), next);
}

std::optional<Packet> Links::next_packet(int lane) {
  const std::lock_guard lock(lock_);
  if (queues_[lane].empty()) return std::nullopt;
  Delivery& current = current_[lane] = std::move(queues_[lane].front());
  queues_[lane].pop_front();
  current.packet.payload = current.payload.data();
  return current.packet;
}

void Links::forget(Peer& peer) {
  peer.is_gone = true;
  peer.socket.close();
  peer.unsent = std::vector<std::byte>();
}

void Links::lose(Peer& peer, const std::string& cause) {
  forget(peer);
  if (!has_taken_leave_ && !bonds_[peer.card.name.job].expired())
    fail(ErrorClass::proc_aborted, "lost rank {} of a connected job: {}", peer.card.name.rank, cause);
}

void Links::take_leave() {
  const std::lock_guard lock(lock_);
  has_taken_leave_ = true;
  for (Peer& peer : peers_) {
    if (!peer.socket.is_open()) continue;
    append(peer, {farewell_lane});
    send_soon(peer);
  }
}

}  // namespace weft::transport::socket
