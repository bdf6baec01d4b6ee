#include "doctor/ping_pong.hpp"

namespace weft::doctor {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds time_for_answer(10);

class Player {
 public:
  Player(messaging::Engine& engine, int peer, int tag, std::int64_t size, std::string& trouble)
      : engine_(engine), lane_(engine.open_lane({})), peer_(peer), tag_(tag), trouble_(trouble), sent_(size) {}

  std::int64_t rally(int number) {
    for (std::size_t i = 0; i < sent_.size(); ++i) sent_[i] = static_cast<char>(i / 3 + number + 1);
    const Clock::time_point start = Clock::now();
    const bool serves = engine_.self() < peer_;
    if (serves) send();
    lane_.start(receive_.emplace(messaging::Envelope(0, peer_, tag_), datatype::Buffer::of_all(received_)));
    wait_for(*receive_);
    if (!serves) send();
    const std::chrono::nanoseconds time = Clock::now() - start;
    if (sent_ != received_) fail(ErrorClass::other, "wrong bytes arrived");
    return std::max<std::int64_t>(time.count() / 2, 1);
  }

 private:
  void send() {
    lane_.start(send_.emplace(peer_, messaging::Envelope(0, engine_.self(), tag_), datatype::Buffer::of_all(sent_)));
    wait_for(*send_);
  }

  void wait_for(const messaging::Completion& operation) {
    const Clock::time_point deadline = Clock::now() + time_for_answer;
    while (!operation.is_done()) {
      engine_.poll({});
      if (!trouble_.empty()) throw Error(ErrorClass::other, std::exchange(trouble_, ""));
      if (Clock::now() > deadline) fail(ErrorClass::other, "no answer in {} s", time_for_answer.count());
    }
  }

  messaging::Engine& engine_;
  messaging::Lane& lane_;
  const int peer_, tag_;
  std::string& trouble_;
  std::vector<char> sent_, received_ = sent_;
  std::optional<messaging::Send> send_;
  std::optional<messaging::Receive> receive_;
};

}  // namespace

Times play_ping_pong(messaging::Engine& engine, int peer, int tag, std::int64_t size, int rallies,
                     std::string& trouble) {
  auto player = std::make_unique<Player>(engine, peer, tag, size, trouble);
  std::vector<std::int64_t> times(rallies);
  try {
    for (int number = 0; number < rallies; ++number) times[number] = player->rally(number);
  } catch (const Error&) {
    // The lane still refers to its messages.
    std::ignore = player.release();
    throw;
  }
  std::ranges::sort(times);
  return {times.front(), times[times.size() / 2]};
}

}  // namespace weft::doctor
