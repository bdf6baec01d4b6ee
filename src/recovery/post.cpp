#include "recovery/post.hpp"

namespace weft::recovery {
namespace {

datatype::Buffer bytes_of(const std::string& text) {
  return datatype::Buffer::contiguous(text.data(), std::ssize(text));
}

}  // namespace

void Post::send(int peer, Subject subject, std::string text) {
  const messaging::Envelope envelope(messaging::mail_context, engine_.self(), static_cast<int>(subject));
  messaging::Lane& lane = engine_.open_lane(messaging::recovery_context);
  if (lane.try_send(peer, envelope, bytes_of(text))) return;
  auto& underway = sends_.emplace_back();
  underway.text = std::move(text);
  lane.start(underway.operation.emplace(peer, envelope, bytes_of(underway.text)));
}

std::vector<Post::Letter> Post::collect() {
  messaging::Lane& lane = engine_.open_lane(messaging::recovery_context);
  lane.take_mail();
  messaging::Arrival::Owner arrival;
  while (const auto found = lane.probe({messaging::mail_context, messaging::any, messaging::any}, &arrival)) {
    auto& underway = receives_.emplace_back();
    underway.text.resize(found->size);
    lane.start(underway.operation.emplace(found->envelope, bytes_of(underway.text)), *arrival);
  }
  sends_.remove_if([](const auto& underway) { return underway.operation->is_done(); });
  std::vector<Letter> letters;
  receives_.remove_if([&](auto& underway) {
    if (!underway.operation->is_done()) return false;
    const messaging::Envelope envelope = underway.operation->pattern();
    if (!engine_.failures().has(envelope.source()))
      letters.push_back({envelope.source(), static_cast<Subject>(envelope.tag()), std::move(underway.text)});
    return true;
  });
  if (!receives_.empty()) lane.note_mail();
  return letters;
}

}  // namespace weft::recovery
