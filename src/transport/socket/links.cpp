#include "transport/socket/links.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cassert>
#include <climits>
#include <mutex>
#include <set>

#include "base/error.hpp"

namespace weft::transport::socket {
namespace {

constexpr std::size_t most_unsent = 128 * 1024;
constexpr int greeting_lane = -1, farewell_lane = -2;
constexpr std::string_view ended_early = "it ended without calling MPI_Finalize";

bool must_try_later(ssize_t result) { return result < 0 && (errno == EAGAIN || errno == EINTR); }

std::shared_ptr<const void> share(std::weak_ptr<const void>& token) {
  std::shared_ptr<const void> held = token.lock();
  if (!held) token = held = std::make_shared<char>();
  return held;
}

}  // namespace

// A connection starts with a greeting, whose payload is the sender's card.
struct Links::Frame {
  std::int16_t lane;
  std::uint16_t kind;
  std::uint32_t length;
  Header header;
};

Links::Links(Name self, int first_peer, std::function<void()> ask_for_poll, IsMessage is_message,
             bool outlives_failures)
    : ask_for_poll_(std::move(ask_for_poll)),
      is_message_(is_message),
      outlives_failures_(outlives_failures),
      own_card_{self, listener_->address()},
      next_peer_(first_peer) {
  events_.add(listener_->descriptor());
}

int Links::introduce(const Card& card) {
  const std::lock_guard lock(lock_);
  return number_of(card);
}

int Links::number_of(const Card& card) {
  if (card.name.job == own_card_.name.job) return static_cast<int>(card.name.rank);
  if (next_peer_ == INT_MAX) fail(ErrorClass::other, "this process has met {} others, which is the limit", INT_MAX);
  const auto [entry, is_new] = jobs_[card.name.job].peers.try_emplace(card.name.rank, next_peer_);
  if (is_new) peers_.emplace(next_peer_++, Peer{card});
  return entry->second;
}

Name Links::known_name(int peer) const {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) fail(ErrorClass::proc_aborted, "a process of another job is used after disconnecting");
  return found->second.card.name;
}

Name Links::name_of(int peer) {
  const std::lock_guard lock(lock_);
  return known_name(peer);
}

std::shared_ptr<const void> Links::bond_with(int peer) {
  const std::lock_guard lock(lock_);
  Job& job = job_of(peer);
  job.has_parted = false;
  std::shared_ptr<const void> bond = share(job.bond);
  // Only a connection shows that a peer which has sent nothing is gone.
  if (outlives_failures_ && !peers_.at(peer).is_lost && !outgoing_.contains(peer)) {
    open(peer);
    send_soon(peer);
  }
  return bond;
}

std::shared_ptr<const void> Links::pin(int peer) {
  const std::lock_guard lock(lock_);
  return peers_.contains(peer) ? share(job_of(peer).pin) : nullptr;
}

std::shared_ptr<const void> Links::pin_all() {
  const std::lock_guard lock(lock_);
  return share(pin_of_all_);
}

void Links::lose(int peer, std::string_view cause) {
  if (!outlives_failures_)
    fail(ErrorClass::proc_aborted, "lost rank {} of a connected job: {}", known_name(peer).rank, cause);
  if (const auto known = peers_.find(peer); known != peers_.end()) known->second.is_lost = true;
  lost_.push_back(peer);
  ask_for_poll_();
}

std::vector<int> Links::take_lost_peers() {
  const std::lock_guard lock(lock_);
  return std::exchange(lost_, {});
}

bool Links::try_send(int peer, int lane, Kind kind, const Header& header, std::int64_t length,
                     const std::function<void(std::byte*)>& fill) {
  const std::lock_guard lock(lock_);
  if (const auto known = peers_.find(peer); known == peers_.end() || known->second.is_lost) {
    if (is_message_(kind)) lose(peer, ended_early);
    return true;
  }
  Outgoing& to = open(peer);
  if (to.has_said_farewell || to.unsent.size() > most_unsent) return false;
  fill(append(to, {static_cast<std::int16_t>(lane), kind, static_cast<std::uint32_t>(length), header}));
  if (is_message_(kind)) to.end_of_last_message = to.sent + to.unsent.size();
  if (job_of(peer).has_parted)
    say_farewell(peer);
  else
    send_soon(peer);
  return true;
}

Links::Outgoing& Links::open(int peer) {
  const auto [entry, is_new] = outgoing_.try_emplace(peer);
  Outgoing& to = entry->second;
  if (!is_new) return to;
  to.connector.emplace(peers_.at(peer).card.address);
  std::memcpy(append(to, {greeting_lane, 0, sizeof own_card_}), &own_card_, sizeof own_card_);
  return to;
}

std::byte* Links::append(Outgoing& to, const Frame& frame) {
  assert(!to.has_said_farewell);
  const std::size_t start = to.unsent.size();
  to.unsent.resize(start + sizeof frame + frame.length);
  std::memcpy(&to.unsent[start], &frame, sizeof frame);
  return to.unsent.data() + start + sizeof frame;
}

void Links::say_farewell(int peer) {
  const auto found = outgoing_.find(peer);
  if (found == outgoing_.end() || found->second.has_said_farewell) return;
  append(found->second, {farewell_lane});
  found->second.has_said_farewell = true;
  send_soon(peer);
}

void Links::send_soon(int peer) {
  flush(peer);
  const auto found = outgoing_.find(peer);
  if (found == outgoing_.end() || found->second.unsent.empty() || std::exchange(found->second.is_backlogged, true))
    return;
  backlogged_.push_back(peer);
  is_busy_ = true;
  ask_for_poll_();
}

// It may close the connection.
void Links::flush(int peer) {
  Outgoing& to = outgoing_.at(peer);
  if (to.connector && !finish_connecting(peer)) return;
  const ssize_t sent = send(to.socket.number(), to.unsent.data(), to.unsent.size(), MSG_NOSIGNAL);
  if (must_try_later(sent)) return;
  if (sent < 0) return read_receipt(peer);
  to.sent += sent;
  to.unsent.erase(to.unsent.begin(), to.unsent.begin() + sent);
}

// If the peer no longer listens, its job's own connections tell whether that is a failure.
bool Links::finish_connecting(int peer) {
  Outgoing& to = outgoing_.at(peer);
  try {
    to.socket = to.connector->advance();
  } catch (const Error& error) {
    const bool has_message = to.end_of_last_message > 0, has_left = error.error_class() == ErrorClass::proc_aborted;
    close(peer);
    if (has_message || ((!has_left || outlives_failures_) && !job_of(peer).bond.expired())) lose(peer, error.what());
    return false;
  }
  if (!to.socket.is_open()) return false;
  to.connector.reset();
  peer_of_socket_[to.socket.number()] = peer;
  events_.add(to.socket.number());
  return true;
}

// Without a receipt the peer is lost, which is reported where its job has a connection to this one. A peer that this
// process has parted from need not take what was sent.
void Links::read_receipt(int peer) {
  Outgoing& to = outgoing_.at(peer);
  std::uint64_t taken = 0;
  std::array<char, sizeof taken> bytes;
  const ssize_t length = recv(to.socket.number(), bytes.data(), bytes.size() - to.receipt.size(), 0);
  if (must_try_later(length)) return;
  if (length > 0 && to.receipt.append(bytes.data(), length).size() < bytes.size()) return;

  const bool has_receipt = length > 0;
  if (has_receipt) std::memcpy(&taken, to.receipt.data(), sizeof taken);
  assert(taken <= to.sent);
  const bool has_lost_message = to.end_of_last_message > (has_receipt && !to.has_said_farewell ? taken : to.sent);
  peers_.at(peer).is_lost = !has_receipt;
  close(peer);
  if (has_lost_message || (!has_receipt && outlives_failures_))
    lose(peer, has_receipt ? "it called MPI_Finalize while a message to it was on its way" : ended_early);
}

void Links::close(int peer) {
  const Outgoing& to = outgoing_.at(peer);
  if (peer_of_socket_.erase(to.socket.number()) > 0) events_.remove(to.socket.number());
  if (to.is_backlogged) std::erase(backlogged_, peer);
  outgoing_.erase(peer);
  is_busy_ = !backlogged_.empty();
}

bool Links::poll(int lane) {
  const std::unique_lock lock(lock_, std::try_to_lock);
  if (!lock) return false;
  for (const int peer : std::vector(backlogged_)) flush(peer);
  std::erase_if(backlogged_, [this](int peer) {
    Outgoing& to = outgoing_.at(peer);
    to.is_backlogged = !to.unsent.empty();
    return !to.is_backlogged;
  });
  is_busy_ = !backlogged_.empty();
  for (const int number : events_.ready(0)) {
    if (incoming_.contains(number))
      hear(number);
    else if (const auto outgoing = peer_of_socket_.find(number); outgoing != peer_of_socket_.end())
      read_receipt(outgoing->second);
    else
      admit_callers();
  }
  return !queues_[lane].empty() || !lost_.empty();
}

void Links::admit_callers() {
  assert(listener_);
  for (Descriptor socket = listener_->admit(); socket.is_open(); socket = listener_->admit()) {
    const int number = socket.number();
    events_.add(number);
    incoming_.emplace(number, Incoming{std::move(socket)});
  }
}

void Links::hear(int descriptor) {
  Incoming& from = incoming_.at(descriptor);
  const ssize_t length = recv(descriptor, scratch_.data(), scratch_.size(), 0);
  if (must_try_later(length)) return;
  if (length > 0) {
    from.unread.insert(from.unread.end(), scratch_.begin(), scratch_.begin() + length);
    if (take_frames(from)) return;
    give_receipt(from);
  }
  const int peer = from.peer;
  events_.remove(descriptor);
  incoming_.erase(descriptor);
  if (length > 0 || peer < 0) return;
  peers_.at(peer).is_lost = true;
  if (!job_of(peer).bond.expired()) lose(peer, ended_early);
}

// Returns false after a farewell.
bool Links::take_frames(Incoming& from) {
  bool goes_on = true;
  auto next = from.unread.begin();
  for (Frame frame; from.unread.end() - next >= std::ptrdiff_t{sizeof frame}; next += sizeof frame + frame.length) {
    std::memcpy(&frame, &*next, sizeof frame);
    const auto payload = next + sizeof frame;
    if (from.unread.end() - payload < frame.length) break;
    assert(goes_on && (frame.lane == greeting_lane) == (from.peer < 0));
    if (frame.lane == greeting_lane) {
      Card card;
      std::memcpy(&card, &*payload, sizeof card);
      from.peer = number_of(card);
    } else if (frame.lane == farewell_lane) {
      goes_on = false;
    } else {
      queues_.at(frame.lane)
          .push_back({{from.peer, static_cast<Kind>(frame.kind), frame.header, nullptr, frame.length},
                      {payload, payload + frame.length}});
    }
  }
  from.taken += next - from.unread.begin();
  from.unread.erase(from.unread.begin(), next);
  return goes_on;
}

// Only the welcome has gone this way before, so there is room.
void Links::give_receipt(const Incoming& from) {
  send(from.socket.number(), &from.taken, sizeof from.taken, MSG_NOSIGNAL);
}

std::optional<Packet> Links::next_packet(int lane) {
  const std::lock_guard lock(lock_);
  if (queues_[lane].empty()) return std::nullopt;
  Delivery& current = current_[lane] = std::move(queues_[lane].front());
  queues_[lane].pop_front();
  current.packet.payload = current.payload.data();
  return current.packet;
}

bool Links::has_packets(int lane) {
  const std::lock_guard lock(lock_);
  return !queues_[lane].empty();
}

void Links::part_from(std::uint64_t job) {
  const std::lock_guard lock(lock_);
  Job& other = jobs_.at(job);
  other.has_parted = true;
  for (const auto& [rank, peer] : other.peers) say_farewell(peer);
}

bool Links::has_flushed(std::uint64_t job) {
  const std::lock_guard lock(lock_);
  return std::ranges::none_of(backlogged_, [&](int peer) { return known_name(peer).job == job; });
}

std::vector<int> Links::forget_unused() {
  const std::lock_guard lock(lock_);
  std::vector<int> gone;
  if (!pin_of_all_.expired()) return gone;
  std::set<std::uint64_t> connected;
  for (const auto& [peer, to] : outgoing_) connected.insert(known_name(peer).job);
  for (const auto& [descriptor, from] : incoming_)
    if (from.peer >= 0) connected.insert(known_name(from.peer).job);
  std::erase_if(jobs_, [&](const auto& entry) {
    const auto& [number, job] = entry;
    if (!job.bond.expired() || !job.pin.expired() || connected.contains(number)) return false;
    for (const auto& [rank, peer] : job.peers) gone.push_back(peer);
    return true;
  });
  for (const int peer : gone) peers_.erase(peer);
  return gone;
}

void Links::take_leave() {
  const std::lock_guard lock(lock_);
  events_.remove(listener_->descriptor());
  listener_.reset();
  for (const auto& [descriptor, from] : incoming_) {
    give_receipt(from);
    events_.remove(descriptor);
  }
  incoming_.clear();
  for (auto& [number, job] : jobs_) {
    job.bond.reset();
    job.has_parted = true;
  }
  for (const auto& [peer, known] : peers_) say_farewell(peer);
}

}  // namespace weft::transport::socket
