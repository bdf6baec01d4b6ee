#include "pgas/mailbox.hpp"

#include <cassert>

#include "base/units.hpp"
#include "pgas/runtime.hpp"
#include "upcxx/persona.hpp"

namespace weft::pgas {
namespace {

using upcxx::detail::block_alignment;
using upcxx::detail::message;

constexpr std::int64_t most_departing_bytes = 32 * MiB;

// The activity stays for good, and on the messages' own lane it would bar MPI's quickest receives.
const messaging::Context activity_context = pgas_context.on_lane(messaging::service_lane - 1);

struct Received : message {
  std::int64_t size;
};
static_assert(sizeof(Received) <= block_alignment);

template <class T>
T first_word_of(const message& received) {
  T word;
  std::memcpy(&word, received.bytes, sizeof word);
  return word;
}

void run_call(upcxx::detail::task* node) noexcept {
  auto* const received = static_cast<Received*>(node);
  if (running.load(std::memory_order_relaxed))
    guard("rpc", [&](Runtime& runtime) { runtime.mailbox.count_run(received->source, received->size); });
  reinterpret_cast<void (*)(message*)>(upcxx::detail::decode_function(first_word_of<std::uint64_t>(*received)))(
      received);
}

// The bytes follow the header, at the next aligned address.
Received* new_message(int source, std::int64_t size) {
  const bool is_block = block_alignment + size <= upcxx::detail::block_size;
  void* const memory = is_block ? upcxx::detail::take_block() : std::malloc(sizeof(Received) + block_alignment + size);
  if (!memory) fail(ErrorClass::no_mem, "no memory is left for an RPC of {} bytes from rank {}", size, source);
  const auto end = reinterpret_cast<std::uintptr_t>(memory) + sizeof(Received);
  return new (memory)
      Received{{{nullptr, &run_call}, reinterpret_cast<char*>(end + -end % block_alignment), source, is_block}, size};
}

// With the list's node and malloc's share.
std::int64_t cost_of(const messaging::Send& send) { return send.data.size + 192; }

}  // namespace

Bytes::Bytes(upcxx::detail::outgoing message) : message_(message) {
  if (message.is_from_malloc) return;
  message_ = {static_cast<char*>(std::malloc(message.size)), message.size, true};
  if (!message_.bytes) throw std::bad_alloc();
  std::memcpy(message_.bytes, message.bytes, message.size);
}

Mailbox::Arrival::Arrival(messaging::Envelope envelope, std::int64_t size)
    : message(new_message(envelope.source(), size)),
      receive(envelope, datatype::Buffer::contiguous(message->bytes, size)) {
  receive.expect(1);
}

Mailbox::Mailbox(messaging::Engine& engine)
    : engine_(engine), lane_(engine.open_lane(pgas_context)), flow_(engine.node().placement().size()) {
  lane_.hand_over(pgas_context.value, *this);
  engine.open_lane(activity_context);
  engine.add(*this, activity_context);
}

// The lane takes the mutex for what arrives, so it is not called with that held.
void Mailbox::start_send(int peer, Tag tag, upcxx::detail::outgoing message) {
  std::list<Departure> one;
  Departure& departure = one.emplace_back(peer, envelope(tag), message);
  lane_.start(departure.send);
  if (departure.send.is_done()) return;
  // A neighbour copies a large message by itself, where the kernel allows that.
  departure.needs_sender =
      !(engine_.node().reaches(peer) && departure.send.data.size > transport::shm::Channel::largest_payload &&
        engine_.kernel().reaches(engine_.node().placement().local_rank_of(peer)));
  const std::lock_guard lock(mutex_);
  ++departure_count_;
  departing_bytes_ += cost_of(departure.send);
  needing_sender_ += departure.needs_sender;
  std::list<Departure>& departures = by_peer_[peer].departures;
  departures.splice(departures.end(), one);
  has_unfinished_ = true;
}

void Mailbox::post_count(int peer, Tag tag, std::int64_t count) {
  if (!lane_.try_send(peer, envelope(tag), datatype::Buffer::of(count)))
    start_send(peer, tag, {reinterpret_cast<char*>(&count), sizeof count, false});
}

void Mailbox::stall(int peer) {
  flow_.begin_stall();
  engine_.wait(pgas_context, [&] {
    sweep();
    if (const auto needed = flow_.make_request(peer)) post_count(peer, request, *needed);
    return flow_.has_room(peer);
  });
  flow_.end_stall();
}

void Mailbox::push_departures(bool makes_progress) {
  for (int rounds = 0; makes_progress && rounds < 16 && engine_.serve(pgas_context);) ++rounds;
  // On a crowded node the receiver needs this CPU, and a short queue stays in the cache.
  if (makes_progress && lane_.has_backlog() && engine_.node().is_oversubscribed()) sched_yield();
  sweep();
  if (departing_bytes_ > 0) engine_.go_on_in_background();
  if (departing_bytes_ <= most_departing_bytes) return;
  // One message may have any size, and the program goes on while it leaves.
  engine_.wait(pgas_context, [this] {
    sweep();
    return departing_bytes_ <= most_departing_bytes / 2 || departure_count_ <= 1;
  });
}

messaging::Activity::Outcome Mailbox::advance() {
  // A request may be among the arrivals.
  bool has_advanced = sweep();
  if (flow_.has_requests() && !messaging::ProgressThread::is_current()) {
    for (const auto [peer, limit] : flow_.answer_requests()) {
      post_count(peer, grant, limit);
      has_advanced = true;
    }
  }
  return has_advanced ? Outcome::advanced : Outcome::blocked;
}

[[gnu::flatten]] bool Mailbox::catch_answer() {
  constexpr int spins = 64;
  if (!expects_answer_.load(std::memory_order_relaxed)) return false;
  expects_answer_.store(false, std::memory_order_relaxed);
  const std::uint8_t answers = answers_.load(std::memory_order_relaxed) + 1;
  answers_.store(answers, std::memory_order_relaxed);
  // Now and then one goes the usual way, which moves all other traffic along.
  if (answers % 64 == 0 || engine_.node().is_oversubscribed()) return false;
  Received* const received = new_message(0, 0);
  const auto space = datatype::Buffer::contiguous(received->bytes, upcxx::detail::block_size - block_alignment);
  messaging::Probed answer;
  if (!lane_.try_receive({pgas_context.value, messaging::any, messaging::any}, space, spins, answer)) {
    upcxx::detail::return_block(received);
    return false;
  }
  received->size = answer.size;
  received->source = answer.envelope.source();
  pass_on(received, answer.envelope.tag());
  return true;
}

bool Mailbox::sweep_queues() {
  const std::lock_guard lock(mutex_);
  bool has_swept = false;
  for (auto next = by_peer_.begin(); next != by_peer_.end();) {
    auto& [departures, arrivals] = next->second;
    for (; !departures.empty() && departures.front().send.is_done(); departures.pop_front()) {
      --departure_count_;
      departing_bytes_ -= cost_of(departures.front().send);
      needing_sender_ -= departures.front().needs_sender;
      has_swept = true;
    }
    for (; !arrivals.empty() && arrivals.front().receive.is_done(); arrivals.pop_front()) {
      pass_on(arrivals.front().message, arrivals.front().receive.pattern().tag());
      has_swept = true;
    }
    next = departures.empty() && arrivals.empty() ? by_peer_.erase(next) : std::next(next);
  }
  assert(!by_peer_.empty() || (departure_count_ == 0 && departing_bytes_ == 0 && needing_sender_ == 0));
  has_unfinished_ = !by_peer_.empty();
  return has_swept;
}

bool Mailbox::needs_sender() {
  sweep();
  return has_unfinished_ && (needing_sender_ > 0 || lane_.has_backlog());
}

bool Mailbox::is_drained() {
  sweep();
  return !has_unfinished_;
}

void Mailbox::pass_on(message* received, int tag) {
  if (tag == call) return upcxx::detail::enqueue(upcxx::master_persona(), received);
  if (tag == reply) {
    auto* const asker = static_cast<upcxx::detail::operation*>(first_word_of<void*>(*received));
    asker->reply = received;
    return upcxx::detail::enqueue(*asker->home, asker);
  }
  const auto count = first_word_of<std::int64_t>(*received);
  if (tag == request)
    flow_.note_request(received->source, count);
  else
    flow_.raise_limit(received->source, count);
  upcxx::detail::free_message(received);
  engine_.wake();
}

void Mailbox::take(messaging::Envelope envelope, const std::byte* bytes, std::int64_t size) {
  message* const received = new_message(envelope.source(), size);
  std::memcpy(const_cast<char*>(received->bytes), bytes, size);
  pass_on(received, envelope.tag());
}

messaging::Receive& Mailbox::expect(messaging::Envelope envelope, std::int64_t size) {
  const std::lock_guard lock(mutex_);
  has_unfinished_ = true;
  return by_peer_[envelope.source()].arrivals.emplace_back(envelope, size).receive;
}

}  // namespace weft::pgas

namespace upcxx::detail {

using namespace weft::pgas;

void send_call(intrank_t rank, outgoing call) noexcept {
  measured("rpc", [&](Runtime& runtime) {
    check_rank(rank, job.rank_n);
    note_message(rank, call.size);
    runtime.mailbox.wait_for_room(rank);
    runtime.mailbox.post(rank, Mailbox::call, call);
    runtime.mailbox.limit_departures();
  });
}

void send_reply(intrank_t rank, outgoing reply) noexcept {
  measured("rpc", [&](Runtime& runtime) {
    note_message(rank, reply.size);
    runtime.mailbox.post(rank, Mailbox::reply, reply);
    runtime.mailbox.limit_departures();
  });
}

void free_message(message* received) noexcept { received->is_block ? return_block(received) : std::free(received); }

}  // namespace upcxx::detail
