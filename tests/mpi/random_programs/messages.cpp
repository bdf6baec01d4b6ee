// The model: a receive gets the oldest message from its source that has its tag, of those that no earlier receive got.
#include <algorithm>

#include "random_programs/program.hpp"

namespace weft::test {

namespace {

// Ints, side by side or with a gap after each.
struct Storage {
  Storage(int count, bool has_gaps, const Ints& values = {})
      : count(count), stride(1 + has_gaps), type(MPI_Type_create_resized, MPI_INT, 0, stride * sizeof(int)) {
    ints = holding(values);
  }
  Ints holding(const Ints& values) const {
    Ints all = blank(count * stride + 1);
    for (std::size_t i = 0; i < values.size(); ++i) all[i * stride] = values[i];
    return all;
  }

  int count, stride;
  Type type;
  Ints ints;
};

}  // namespace

void Program::exchange_messages() {
  std::vector<Message> messages(common_.between(1, 8 * size_));
  for (Message& message : messages)
    message = {draw_rank(), draw_rank(), common_.between(0, 2), draw_count(), draw_seed()};
  const int style = common_.between(0, 2);
  if (style == 0) return pass_one_by_one(messages);

  const bool sends_block = style == 1, any_source = common_.one_in(3);
  std::list<Storage> sent;
  Requests sends;
  const auto send_all = [&] {
    for (const Message& message : messages) {
      if (message.source != self_) continue;
      const Storage& data = sent.emplace_back(message.count, own_.one_in(5), pattern(message.seed, message.count));
      const auto send = own_.one_in(5) ? MPI_Issend : MPI_Isend;
      sends.push_back(post(send, data.ints.data(), data.count, data.type, message.destination, message.tag, comm_));
      if (sends_block) MPI_Wait(&sends.back(), MPI_STATUS_IGNORE);
      dawdle();
    }
  };
  if (!sends_block) send_all();
  receive_all(messages, any_source, sends_block ? send_all : std::function<void()>());
  std::vector<MPI_Status> statuses;
  complete(sends, statuses);
  // A wildcard must not meet the next step's messages.
  if (any_source) MPI_Barrier(comm_);
}

// Without `once_posted` all sends have been started, so the receives may block.
void Program::receive_all(const std::vector<Message>& messages, bool any_source,
                          const std::function<void()>& once_posted) {
  std::vector<Message> due;
  std::ranges::copy_if(messages, std::back_inserter(due),
                       [&](const Message& each) { return each.destination == self_; });
  const auto take_oldest = [](std::vector<Message>& from, int source, int tag) {
    const auto found = std::ranges::find_if(
        from, [&](const Message& each) { return each.source == source && (tag == MPI_ANY_TAG || each.tag == tag); });
    const Message message = found == from.end() ? Message{} : *found;
    if (found != from.end()) from.erase(found);
    return message;
  };
  int longest = 0;
  for (const Message& message : due) longest = std::max(longest, message.count);

  // Receives from any source must fit whichever message they get, so all or none of them name a tag.
  const bool names_tags = own_.one_in(2);
  std::list<Storage> spaces;
  Requests receives;
  Ints sources, tags;
  std::vector<MPI_Status> statuses(due.size());
  for (std::vector<Message> unclaimed = due; !unclaimed.empty(); dawdle()) {
    const Message aim = unclaimed[own_.between(0, std::ssize(unclaimed) - 1)];
    const int tag = tags.emplace_back((any_source ? names_tags : own_.one_in(2)) ? aim.tag : MPI_ANY_TAG);
    const int source = sources.emplace_back(any_source ? MPI_ANY_SOURCE : aim.source);
    const int count = take_oldest(unclaimed, aim.source, tag).count;
    Storage& space = spaces.emplace_back(any_source ? longest : count + own_.between(0, 1), own_.one_in(5));
    MPI_Status* const status = &statuses[receives.size()];
    MPI_Request& request = receives.emplace_back(MPI_REQUEST_NULL);
    const int way = once_posted ? 0 : own_.between(0, 3);
    if (way == 0) MPI_Irecv(space.ints.data(), space.count, space.type, source, tag, comm_, &request);
    if (way == 1) MPI_Recv(space.ints.data(), space.count, space.type, source, tag, comm_, status);
    if (way == 2) {
      const auto seen = ask<MPI_Status>(MPI_Probe, source, tag, comm_);
      MPI_Recv(space.ints.data(), space.count, space.type, seen.MPI_SOURCE, seen.MPI_TAG, comm_, status);
    }
    if (way == 3) {
      MPI_Message matched;
      MPI_Mprobe(source, tag, comm_, &matched, MPI_STATUS_IGNORE);
      MPI_Imrecv(space.ints.data(), space.count, space.type, &matched, &request);
    }
  }
  if (once_posted) once_posted();
  complete(receives, statuses);

  auto space = spaces.begin();
  for (std::size_t i = 0; i < statuses.size(); ++i, ++space) {
    const Message message = take_oldest(due, any_source ? statuses[i].MPI_SOURCE : sources[i], tags[i]);
    EXPECT_INTS(envelope_of(statuses[i]), Ints{message.source, message.tag, message.count});
    EXPECT_INTS(space->ints, space->holding(pattern(message.seed, std::min(message.count, space->count))));
  }
  EXPECT_TRUE(due.empty());
}

// All ranks go through the messages in one order, so every call may block.
void Program::pass_one_by_one(const std::vector<Message>& messages) {
  for (const Message& message : messages) {
    if (message.source != self_ && message.destination != self_) continue;
    const Ints data = pattern(message.seed, message.count);
    Ints received = blank(message.count);
    MPI_Status status;
    if (message.source == message.destination)
      MPI_Sendrecv(data.data(), message.count, MPI_INT, self_, message.tag, received.data(), message.count, MPI_INT,
                   self_, message.tag, comm_, &status);
    else if (message.source == self_)
      (own_.one_in(5) ? MPI_Ssend : MPI_Send)(data.data(), message.count, MPI_INT, message.destination, message.tag,
                                              comm_);
    else
      MPI_Recv(received.data(), message.count, MPI_INT, message.source, own_.one_in(2) ? MPI_ANY_TAG : message.tag,
               comm_, &status);
    if (message.destination != self_) continue;
    EXPECT_INTS(envelope_of(status), Ints{message.source, message.tag, message.count});
    EXPECT_INTS(received, data);
  }
}

// Sets the statuses of the requests that are not null.
void Program::complete(Requests& requests, std::vector<MPI_Status>& statuses) {
  const int count = std::ssize(requests), way = own_.between(0, 3);
  const Requests before = requests;
  std::vector<MPI_Status> got(count);
  Ints indices(count);
  statuses.resize(count);
  compute();
  if (way == 0) MPI_Waitall(count, requests.data(), got.data());
  for (int i = count - 1; way == 1 && i >= 0; --i) MPI_Wait(&requests[i], &got[i]);
  for (int i = 0; way < 2 && i < count; ++i)
    if (before[i] != MPI_REQUEST_NULL) statuses[i] = got[i];
  for (int done = 0; way >= 2 && done != MPI_UNDEFINED; std::this_thread::yield()) {
    (way == 2 ? MPI_Waitsome : MPI_Testsome)(count, requests.data(), &done, indices.data(), got.data());
    for (int i = 0; i < done; ++i) statuses[indices[i]] = got[i];
  }
}

}  // namespace weft::test
